# terraform-aws-modules/sns/aws, versions 5 to 7.

variable "create" { default = true }
variable "create_subscription" { default = true }
variable "name" { default = null }
variable "use_name_prefix" { default = false }
variable "fifo_topic" { default = false }
variable "subscriptions" { default = {} }
variable "kms_master_key_id" { default = null }
variable "topic_policy" { default = null }
variable "create_topic_policy" { default = true }
variable "enable_default_topic_policy" { default = true }
variable "topic_policy_statements" { default = {} }
variable "source_topic_policy_documents" { default = [] }
variable "override_topic_policy_documents" { default = [] }
variable "tags" { default = {} }

resource "aws_sns_topic" "this" {
  count = var.create ? 1 : 0
  name  = var.name == null || var.use_name_prefix ? null : (var.fifo_topic ? "${trimsuffix(var.name, ".fifo")}.fifo" : var.name)
  tags  = var.tags

  kms_master_key_id = var.kms_master_key_id
  policy            = var.create_topic_policy ? null : var.topic_policy
}

data "aws_caller_identity" "current" {}

locals {
  by_default = var.enable_default_topic_policy ? [{
    sid        = "__default_statement_ID"
    actions    = ["sns:Publish"]
    resources  = [aws_sns_topic.this[0].arn]
    principals = [{ type = "AWS", identifiers = ["*"] }]
    condition  = [{ test = "StringEquals", variable = "AWS:SourceOwner", values = [data.aws_caller_identity.current.account_id] }]
  }] : []
}

data "aws_iam_policy_document" "this" {
  count                     = var.create && var.create_topic_policy ? 1 : 0
  source_policy_documents   = var.source_topic_policy_documents
  override_policy_documents = var.override_topic_policy_documents
  statement                 = concat(local.by_default, [for each in var.topic_policy_statements : merge({ resources = [aws_sns_topic.this[0].arn] }, each, { condition = concat(try(each.condition, []), try(each.conditions, [])) })])
}

resource "aws_sns_topic_policy" "this" {
  count  = var.create && var.create_topic_policy ? 1 : 0
  arn    = aws_sns_topic.this[0].arn
  policy = data.aws_iam_policy_document.this[0].json
}

resource "aws_sns_topic_subscription" "this" {
  for_each       = var.create && var.create_subscription ? var.subscriptions : {}
  topic_arn      = aws_sns_topic.this[0].arn
  protocol       = each.value.protocol
  endpoint       = each.value.endpoint
  redrive_policy = lookup(each.value, "redrive_policy", null)

  raw_message_delivery = lookup(each.value, "raw_message_delivery", null)
}

output "topic_id" { value = one(aws_sns_topic.this[*].id) }
output "topic_arn" { value = one(aws_sns_topic.this[*].arn) }
output "topic_name" { value = one(aws_sns_topic.this[*].name) }
