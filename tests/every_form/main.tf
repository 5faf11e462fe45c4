# The less usual ways to write things. Its model is held in snapshots/.
variable "open" {}
variable "wanted" {}

resource "aws_sqs_queue" "out" {
  name              = "out"
  kms_master_key_id = aws_kms_key.mine.key_id
}
resource "aws_sqs_queue" "dead" {}
resource "aws_sqs_queue" "twice" {}
resource "aws_sqs_queue" "unsure" {}
resource "aws_sqs_queue_redrive_policy" "out" {
  queue_url      = aws_sqs_queue.out.id
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn })
}
resource "aws_sqs_queue_redrive_policy" "twice" {
  count          = 2
  queue_url      = aws_sqs_queue.twice.id
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead.arn, maxReceiveCount = count.index + 1 })
}
resource "aws_sqs_queue_redrive_policy" "theirs" {
  queue_url      = var.open
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.unsure.arn })
}
resource "aws_kms_key" "mine" {}
resource "aws_kms_key_policy" "mine" {
  key_id = aws_kms_key.mine.id
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "kms:*", Principal = { Service = "events.amazonaws.com" } }] })
}

resource "aws_lambda_function" "plain" {
  function_name                  = "plain"
  reserved_concurrent_executions = -1
  vpc_config { subnet_ids = [var.open] }
  environment { variables = { DB = aws_rds_cluster.main.endpoint } }
}
resource "aws_lambda_function" "maybe" {
  count = var.wanted ? 1 : 0
  dead_letter_config { target_arn = aws_sqs_queue.twice.arn }
}
resource "aws_lambda_alias" "split" {
  name             = "split"
  function_name    = aws_lambda_function.plain.arn
  function_version = aws_lambda_function.plain.version
  routing_config { additional_version_weights = { "1" = 0.5 } }
}
resource "aws_lambda_provisioned_concurrency_config" "warm" {
  function_name                     = "plain"
  provisioned_concurrent_executions = 4
}
resource "aws_lambda_event_source_mapping" "unset" {
  event_source_arn = aws_sqs_queue.out.arn
  function_name    = aws_lambda_alias.split.arn
  scaling_config { maximum_concurrency = 0 }
  provisioned_poller_config { maximum_pollers = 0 }
}
resource "aws_lambda_event_source_mapping" "many" {
  for_each         = var.open
  event_source_arn = each.value
  function_name    = aws_lambda_alias.split.arn
}

resource "aws_cloudwatch_event_rule" "off" {
  name       = "off"
  is_enabled = false
  role_arn   = var.open
}
resource "aws_cloudwatch_event_target" "of_off" {
  rule = "off"
  arn  = aws_sfn_state_machine.steps.arn
}
resource "aws_cloudwatch_event_target" "of_theirs" {
  rule = "theirs"
  arn  = aws_sqs_queue.out.arn
}
resource "aws_sfn_state_machine" "steps" {}
resource "aws_s3_bucket_notification" "uploads" {
  bucket = var.open
  lambda_function { lambda_function_arn = aws_lambda_function.plain.arn }
}
resource "aws_api_gateway_integration" "staged" {
  rest_api_id = var.open
  uri         = "arn:aws:apigateway:r:lambda:path/2015-03-31/functions/$${stageVariables.f}/invocations"
}
resource "aws_api_gateway_integration" "mock" {
  type = "MOCK"
  uri  = var.open
}

resource "aws_rds_cluster" "main" {
  engine                          = "aurora-mysql"
  db_cluster_parameter_group_name = aws_rds_cluster_parameter_group.tuned.name
}
resource "aws_rds_cluster_instance" "writer" {
  cluster_identifier = aws_rds_cluster.main.id
  instance_class     = var.open
}
resource "aws_rds_cluster_parameter_group" "tuned" {
  name = "tuned"
  parameter {
    name  = "max_connections"
    value = 55
  }
}
resource "aws_db_instance" "default_group" {
  engine               = "mysql"
  instance_class       = "db.t3.micro"
  parameter_group_name = "default.mysql8.0"
}
resource "aws_cloudwatch_metric_alarm" "math" {
  metric_query { expression = "m1" }
  metric_query {
    metric {
      namespace   = "AWS/SQS"
      metric_name = "ApproximateAgeOfOldestMessage"
      dimensions  = { QueueName = aws_sqs_queue.dead.name }
    }
  }
}
