# terraform-aws-modules/eventbridge/aws, versions 2 to 4.

variable "create" { default = true }
variable "create_bus" { default = true }
variable "create_rules" { default = true }
variable "create_targets" { default = true }
variable "create_schedules" { default = true }
variable "create_pipes" { default = true }
variable "append_rule_postfix" { default = true }
variable "bus_name" { default = "default" }
variable "dead_letter_config" { default = {} }
variable "rules" { default = {} }
variable "targets" { default = {} }
variable "schedules" { default = {} }
variable "pipes" { default = {} }
variable "tags" { default = {} }

locals {
  rule_names = { for key, rule in var.rules : key => var.append_rule_postfix ? "${replace(key, "_", "-")}-rule" : key }
  targets    = merge([for key, rule in var.rules : { for target in lookup(var.targets, key, []) : target.name => merge(target, { rule = key }) }]...)
}

resource "aws_cloudwatch_event_bus" "this" {
  count              = var.create && var.create_bus ? 1 : 0
  name               = var.bus_name
  dead_letter_config = var.dead_letter_config
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each = var.create && var.create_rules ? var.rules : {}
  name     = local.rule_names[each.key]
  state    = lookup(each.value, "enabled", lookup(each.value, "state", true))
  role_arn = lookup(each.value, "role_arn", false) ? "the module's role" : null
  tags     = var.tags

  event_bus_name      = var.bus_name
  event_pattern       = lookup(each.value, "event_pattern", null)
  schedule_expression = lookup(each.value, "schedule_expression", null)
}

resource "aws_cloudwatch_event_target" "this" {
  for_each           = var.create && var.create_targets ? local.targets : {}
  rule               = var.create_rules ? aws_cloudwatch_event_rule.this[each.value.rule].name : local.rule_names[each.value.rule]
  arn                = lookup(each.value, "destination", null) == null ? each.value.arn : "arn:aws:events:::api-destination"
  role_arn           = lookup(each.value, "attach_role_arn", false) == false ? null : each.value.attach_role_arn
  dead_letter_config = { arn = lookup(each.value, "dead_letter_arn", null) }
}

resource "aws_scheduler_schedule" "this" {
  for_each = var.create && var.create_schedules ? var.schedules : {}
  state    = lookup(each.value, "state", true)

  schedule_expression = each.value.schedule_expression
  target   = { arn = each.value.arn, dead_letter_config = { arn = lookup(each.value, "dead_letter_arn", null) } }
}

resource "aws_pipes_pipe" "this" {
  for_each      = var.create && var.create_pipes ? var.pipes : {}
  source        = each.value.source
  target        = each.value.target
  enrichment    = lookup(each.value, "enrichment", null)
  desired_state = lookup(each.value, "desired_state", null)
  source_parameters = merge(lookup(each.value, "source_parameters", {}), {
    filter_criteria = { filter = [for name, filter in try(each.value.source_parameters.filter_criteria, {}) : filter] }
  })
}

output "eventbridge_bus_name" { value = var.bus_name }
output "eventbridge_bus_arn" { value = one(aws_cloudwatch_event_bus.this[*].arn) }
output "eventbridge_rule_arns" { value = { for key, rule in aws_cloudwatch_event_rule.this : key => rule.arn } }
