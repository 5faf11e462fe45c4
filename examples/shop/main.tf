# A stack with faults on purpose, to try infrawise lint on. template.yaml is the same stack in SAM.
variable "role_arn" {
  type = string
}

locals {
  functions = {
    send_email    = { timeout = 15, reserved = 2 }
    rank_products = { timeout = 60, reserved = -1 }
  }
}

resource "aws_lambda_function" "consumer" {
  for_each                       = local.functions
  function_name                  = each.key
  role                           = var.role_arn
  runtime                        = "python3.14"
  handler                        = "app.handle"
  filename                       = "app.zip"
  timeout                        = each.value.timeout
  reserved_concurrent_executions = each.value.reserved
}

resource "aws_sqs_queue" "emails" {
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.emails_dlq.arn
    maxReceiveCount     = 1
  })
}

resource "aws_sqs_queue" "emails_dlq" {}

resource "aws_lambda_event_source_mapping" "emails" {
  event_source_arn = aws_sqs_queue.emails.arn
  function_name    = aws_lambda_function.consumer["send_email"].arn
}

resource "aws_kinesis_stream" "clicks" {
  name        = "clicks"
  shard_count = 4
}

resource "aws_lambda_event_source_mapping" "clicks" {
  event_source_arn  = aws_kinesis_stream.clicks.arn
  function_name     = aws_lambda_function.consumer["rank_products"].function_name
  starting_position = "LATEST"
}

resource "aws_apigatewayv2_api" "storefront" {
  name          = "storefront"
  protocol_type = "HTTP"
}

resource "aws_apigatewayv2_integration" "storefront" {
  api_id           = aws_apigatewayv2_api.storefront.id
  integration_type = "AWS_PROXY"
  integration_uri  = aws_lambda_function.consumer["rank_products"].invoke_arn
}

resource "aws_sns_topic" "stock_low" {}

resource "aws_sqs_queue" "restock" {
  kms_master_key_id = "alias/aws/sqs"
}

resource "aws_sns_topic_subscription" "restock" {
  topic_arn = aws_sns_topic.stock_low.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.restock.arn
}

resource "aws_lambda_function" "reorder_stock" {
  function_name = "reorder_stock"
  role          = var.role_arn
  runtime       = "python3.14"
  handler       = "app.handle"
  filename      = "app.zip"

  environment {
    variables = { TOPIC = aws_sns_topic.stock_low.arn }
  }
}

resource "aws_sns_topic_subscription" "reorder_stock" {
  topic_arn = aws_sns_topic.stock_low.arn
  protocol  = "lambda"
  endpoint  = aws_lambda_function.reorder_stock.arn
}

resource "aws_lambda_permission" "reorder_stock" {
  action        = "lambda:InvokeFunction"
  function_name = aws_lambda_function.reorder_stock.function_name
  principal     = "sns.amazonaws.com"
  source_arn    = aws_sns_topic.stock_low.arn
}
