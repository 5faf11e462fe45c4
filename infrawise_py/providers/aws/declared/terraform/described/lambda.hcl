# terraform-aws-modules/lambda/aws, versions 3 to 8.

variable "create" { default = true }
variable "create_function" { default = true }
variable "create_layer" { default = false }
variable "function_name" { default = "" }
variable "runtime" { default = "" }
variable "package_type" { default = "Zip" }
variable "timeout" { default = 3 }
variable "durable_config_execution_timeout" { default = null }
variable "memory_size" { default = 128 }
variable "lambda_at_edge" { default = false }
variable "reserved_concurrent_executions" { default = -1 }
variable "provisioned_concurrent_executions" { default = -1 }
variable "managed_instances_capacity_provider_arn" { default = null }
variable "dead_letter_target_arn" { default = null }
variable "environment_variables" { default = {} }
variable "vpc_subnet_ids" { default = null }
variable "vpc_security_group_ids" { default = null }
variable "create_current_version_async_event_config" { default = true }
variable "create_unqualified_alias_async_event_config" { default = true }
variable "create_unqualified_alias_allowed_triggers" { default = true }
variable "create_async_event_config" { default = false }
variable "maximum_retry_attempts" { default = null }
variable "maximum_event_age_in_seconds" { default = null }
variable "destination_on_failure" { default = null }
variable "destination_on_success" { default = null }
variable "event_source_mapping" { default = {} }
variable "allowed_triggers" { default = {} }
variable "create_current_version_allowed_triggers" { default = true }
variable "create_role" { default = true }
variable "attach_policy_statements" { default = false }
variable "policy_statements" { default = {} }
variable "attach_policy_json" { default = false }
variable "policy_json" { default = null }
variable "attach_policy_jsons" { default = false }
variable "policy_jsons" { default = [] }
variable "attach_policy" { default = false }
variable "policy" { default = null }
variable "attach_policies" { default = false }
variable "policies" { default = [] }
variable "tags" { default = {} }
variable "function_tags" { default = {} }

locals {
  exists = var.create && var.create_function && !var.create_layer
  configured = {
    current_version   = var.create_current_version_async_event_config
    unqualified_alias = var.create_unqualified_alias_async_event_config
  }
}

resource "aws_lambda_function" "this" {
  count                          = local.exists ? 1 : 0
  function_name                  = var.function_name
  runtime                        = var.package_type == "Zip" ? var.runtime : null
  timeout                        = var.lambda_at_edge && var.timeout > 30 ? 30 : var.timeout
  durable_config                 = { execution_timeout = var.durable_config_execution_timeout }
  memory_size                    = var.memory_size
  reserved_concurrent_executions = var.reserved_concurrent_executions
  capacity_provider_config       = var.managed_instances_capacity_provider_arn == null ? null : { given = true }
  dead_letter_config             = { target_arn = var.dead_letter_target_arn }
  environment                    = { variables = var.environment_variables }
  vpc_config                     = { subnet_ids = var.vpc_security_group_ids == null ? null : var.vpc_subnet_ids }
  tags                           = merge(var.tags, var.function_tags)
}

# Only what the caller adds to the role is described, so the function is not joined to it.
resource "aws_iam_role" "lambda" {
  count               = local.exists && var.create_role ? 1 : 0
  managed_policy_arns = concat(var.attach_policy ? [var.policy] : [], var.attach_policies ? var.policies : [])
  inline_policy = [
    for document in concat(
      var.attach_policy_json ? [var.policy_json] : [],
      var.attach_policy_jsons ? var.policy_jsons : [],
      [for given in var.policy_statements : jsonencode({
        Statement = { Effect = try(given.effect, "Allow"), Action = try(given.actions, null), Resource = try(given.resources, null) }
      }) if var.attach_policy_statements],
    ) : { policy = document }
  ]
}

resource "aws_lambda_provisioned_concurrency_config" "current_version" {
  count                             = local.exists && var.provisioned_concurrent_executions >= 0 ? 1 : 0
  function_name                     = aws_lambda_function.this[0].arn
  provisioned_concurrent_executions = var.provisioned_concurrent_executions
}

resource "aws_lambda_function_event_invoke_config" "this" {
  for_each                     = { for name, wanted in local.configured : name => wanted if local.exists && var.create_async_event_config && wanted }
  function_name                = aws_lambda_function.this[0].arn
  qualifier                    = each.key == "unqualified_alias" ? null : aws_lambda_function.this[0].version
  maximum_retry_attempts       = var.maximum_retry_attempts
  maximum_event_age_in_seconds = var.maximum_event_age_in_seconds
  destination_config = {
    on_failure = { destination = var.destination_on_failure }
    on_success = { destination = var.destination_on_success }
  }
}

resource "aws_lambda_event_source_mapping" "this" {
  for_each                           = local.exists && var.create_unqualified_alias_allowed_triggers ? var.event_source_mapping : {}
  function_name                      = aws_lambda_function.this[0].arn
  event_source_arn                   = lookup(each.value, "event_source_arn", null)
  enabled                            = lookup(each.value, "enabled", null)
  batch_size                         = lookup(each.value, "batch_size", null)
  maximum_batching_window_in_seconds = lookup(each.value, "maximum_batching_window_in_seconds", null)
  starting_position                  = lookup(each.value, "starting_position", null)
  parallelization_factor             = lookup(each.value, "parallelization_factor", null)
  maximum_retry_attempts             = lookup(each.value, "maximum_retry_attempts", null)
  maximum_record_age_in_seconds      = lookup(each.value, "maximum_record_age_in_seconds", null)
  bisect_batch_on_function_error     = lookup(each.value, "bisect_batch_on_function_error", null)
  function_response_types            = lookup(each.value, "function_response_types", null)
  topics                             = lookup(each.value, "topics", null)
  queues                             = lookup(each.value, "queues", null)
  destination_config                 = { on_failure = { destination_arn = lookup(each.value, "destination_arn_on_failure", null) } }
  filter_criteria                    = { filter = flatten([lookup(each.value, "filter_criteria", [])]) }

  # An older release passes over these keys in silence.
  scaling_config                  = local.release >= 4013 ? lookup(each.value, "scaling_config", null) : null
  document_db_event_source_config = local.release >= 7013 ? lookup(each.value, "document_db_event_source_config", null) : null
  provisioned_poller_config       = local.release >= 7017 ? lookup(each.value, "provisioned_poller_config", null) : null
}

resource "aws_lambda_permission" "unqualified_alias_triggers" {
  for_each         = local.exists && var.create_unqualified_alias_allowed_triggers ? var.allowed_triggers : {}
  function_name    = aws_lambda_function.this[0].arn
  action           = lookup(each.value, "action", "lambda:InvokeFunction")
  principal        = lookup(each.value, "principal", "${lookup(each.value, "service", "")}.amazonaws.com")
  principal_org_id = lookup(each.value, "principal_org_id", null)
  source_arn       = lookup(each.value, "source_arn", null)
  source_account   = lookup(each.value, "source_account", null)
}

resource "aws_lambda_permission" "current_version_triggers" {
  for_each         = local.exists && var.create_current_version_allowed_triggers ? var.allowed_triggers : {}
  function_name    = aws_lambda_function.this[0].arn
  qualifier        = aws_lambda_function.this[0].version
  action           = lookup(each.value, "action", "lambda:InvokeFunction")
  principal        = lookup(each.value, "principal", "${lookup(each.value, "service", "")}.amazonaws.com")
  principal_org_id = lookup(each.value, "principal_org_id", null)
  source_arn       = lookup(each.value, "source_arn", null)
  source_account   = lookup(each.value, "source_account", null)
}

output "lambda_function_arn" { value = local.exists ? aws_lambda_function.this[0].arn : "" }
output "lambda_function_arn_static" { value = local.exists ? aws_lambda_function.this[0].arn : "" }
output "lambda_function_name" { value = local.exists ? aws_lambda_function.this[0].function_name : "" }
output "lambda_function_invoke_arn" { value = local.exists ? aws_lambda_function.this[0].invoke_arn : "" }
output "lambda_function_qualified_arn" { value = local.exists ? aws_lambda_function.this[0].qualified_arn : "" }
output "lambda_function_qualified_invoke_arn" { value = local.exists ? aws_lambda_function.this[0].qualified_invoke_arn : "" }
output "lambda_function_version" { value = local.exists ? aws_lambda_function.this[0].version : "" }
