# terraform-aws-modules/step-functions/aws, versions 2 to 5.

variable "create" { default = true }
variable "name" { default = "" }
variable "definition" { default = "" }
variable "type" { default = "STANDARD" }
variable "tags" { default = {} }

resource "aws_sfn_state_machine" "this" {
  count      = var.create ? 1 : 0
  name       = var.name
  definition = var.definition
  type       = upper(var.type)
  tags       = var.tags
}

output "state_machine_id" { value = one(aws_sfn_state_machine.this[*].id) }
output "state_machine_arn" { value = one(aws_sfn_state_machine.this[*].arn) }
output "state_machine_name" { value = one(aws_sfn_state_machine.this[*].name) }
