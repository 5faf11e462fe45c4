# terraform-aws-modules/sns/aws, versions 5 to 7.

variable "create" { default = true }
variable "create_subscription" { default = true }
variable "name" { default = null }
variable "use_name_prefix" { default = false }
variable "fifo_topic" { default = false }
variable "subscriptions" { default = {} }
variable "tags" { default = {} }

resource "aws_sns_topic" "this" {
  count = var.create ? 1 : 0
  name  = var.name == null || var.use_name_prefix ? null : (var.fifo_topic ? "${trimsuffix(var.name, ".fifo")}.fifo" : var.name)
  tags  = var.tags
}

resource "aws_sns_topic_subscription" "this" {
  for_each       = var.create && var.create_subscription ? var.subscriptions : {}
  topic_arn      = aws_sns_topic.this[0].arn
  protocol       = each.value.protocol
  endpoint       = each.value.endpoint
  redrive_policy = lookup(each.value, "redrive_policy", null)
}

output "topic_id" { value = one(aws_sns_topic.this[*].id) }
output "topic_arn" { value = one(aws_sns_topic.this[*].arn) }
output "topic_name" { value = one(aws_sns_topic.this[*].name) }
