# terraform-aws-modules/sqs/aws, version 3.

variable "create" { default = true }
variable "name" { default = null }
variable "fifo_queue" { default = false }
variable "visibility_timeout_seconds" { default = 30 }
variable "message_retention_seconds" { default = 345600 }
variable "kms_master_key_id" { default = null }
variable "sqs_managed_sse_enabled" { default = false }
variable "redrive_policy" { default = "" }
variable "content_based_deduplication" { default = false }
variable "policy" { default = "" }
variable "tags" { default = {} }

resource "aws_sqs_queue" "this" {
  count                      = var.create ? 1 : 0
  name                       = var.name
  fifo_queue                 = var.fifo_queue
  visibility_timeout_seconds = var.visibility_timeout_seconds
  message_retention_seconds  = var.message_retention_seconds
  kms_master_key_id          = var.sqs_managed_sse_enabled ? null : var.kms_master_key_id
  redrive_policy             = var.redrive_policy
  tags                       = var.tags
  policy                     = var.policy

  content_based_deduplication = var.content_based_deduplication
}

output "sqs_queue_id" { value = one(aws_sqs_queue.this[*].id) }
output "sqs_queue_arn" { value = one(aws_sqs_queue.this[*].arn) }
output "sqs_queue_name" { value = one(aws_sqs_queue.this[*].name) }
