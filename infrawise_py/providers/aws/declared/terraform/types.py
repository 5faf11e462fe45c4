"""Puts Terraform's resources as CloudFormation's types and property names."""

from collections.abc import Callable

from infrawise_py.iac.declared import ABSENT, Declared, Table, Value, table
from infrawise_py.iac.eval import placeholders
from infrawise_py.iac.terraform.provider_dialect import OTHER_TYPE
from infrawise_py.model.fixes import ChangeKind
from infrawise_py.model.location import Location
from infrawise_py.providers.aws import settings
from infrawise_py.providers.aws.declared.grantors import PROVISIONER
from infrawise_py.providers.aws.declared.terraform.undescribed import with_undescribed_settings_unknown
from infrawise_py.providers.aws.recognizers import TERRAFORM_MAPS


def _from_settings(holder: ChangeKind) -> dict[str, str]:
    """Returns the property for each setting that Terraform has a name of its own for."""
    return {row.terraform: row.path[-1] for row in settings.of(holder) if row.terraform}


MAY_GRANT = (
    "aws_cloudformation_stack",
    "aws_cloudformation_stack_set",
    "aws_cloudcontrolapi_resource",
    "aws_serverlessapplicationrepository_cloudformation_stack",
    "awscc_cloudformation_stack",
    "awscc_iam_managed_policy",
    "awscc_iam_role_policy",
    "awscc_lambda_permission",
    "awscc_sns_topic_inline_policy",
    "awscc_sqs_queue_inline_policy",
)
# Each type, with the arguments whose names do not follow from putting them in PascalCase.
TYPES: dict[str, tuple[str, dict[str, str]]] = {
    "aws_lambda_function": ("Lambda::Function", {}),
    "aws_lambda_alias": ("Lambda::Alias", {}),
    "aws_lambda_provisioned_concurrency_config": ("Lambda::ProvisionedConcurrency", {}),
    "aws_lambda_function_event_invoke_config": ("Lambda::EventInvokeConfig", {}),
    "aws_lambda_event_source_mapping": (
        "Lambda::EventSourceMapping",
        {
            **_from_settings("mapping"),
            "filter": "Filters",
            "document_db_event_source_config": "DocumentDBEventSourceConfig",
        },
    ),
    "aws_sqs_queue": ("SQS::Queue", {"name": "QueueName", **_from_settings("queue")}),
    "aws_sqs_queue_redrive_policy": ("SQS::RedrivePolicy", {}),
    "aws_sqs_queue_policy": ("SQS::QueueInlinePolicy", {"queue_url": "Queue", "policy": "PolicyDocument"}),
    "aws_sns_topic_policy": ("SNS::TopicInlinePolicy", {"arn": "TopicArn", "policy": "PolicyDocument"}),
    "aws_lambda_permission": ("Lambda::Permission", {}),
    "aws_lambda_function_url": ("Lambda::Url", {"function_name": "TargetFunctionArn"}),
    "aws_iam_role": ("IAM::Role", {"name": "RoleName", "inline_policy": "Policies", "policy": "PolicyDocument"}),
    "aws_iam_policy": ("IAM::ManagedPolicy", {"policy": "PolicyDocument"}),
    "aws_iam_role_policy": ("IAM::RolePolicy", {"role": "RoleName", "policy": "PolicyDocument"}),
    "aws_iam_role_policy_attachment": ("IAM::Attachment", {"role": "RoleName"}),
    "aws_iam_role_policy_attachments_exclusive": ("IAM::Attachment", {"policy_arns": "PolicyArn"}),
    "aws_iam_policy_attachment": ("IAM::Attachment", {}),
    "aws_kms_grant": ("KMS::Grant", {}),
    # What these make is not read, so like a custom resource each may give a policy to whatever it is handed.
    **{kind: ("CloudFormation::CustomResource", {}) for kind in MAY_GRANT},
    "provisioner": (PROVISIONER, {}),
    "aws_cloudwatch_composite_alarm": ("CloudWatch::CompositeAlarm", {}),
    "aws_kinesis_stream": ("Kinesis::Stream", {"retention_period": "RetentionPeriodHours"}),
    "aws_kinesis_stream_consumer": ("Kinesis::StreamConsumer", {"stream_arn": "StreamARN"}),
    "aws_dynamodb_table": ("DynamoDB::Table", {}),
    "aws_msk_cluster": ("MSK::Cluster", {}),
    "aws_msk_serverless_cluster": ("MSK::ServerlessCluster", {}),
    "aws_mq_broker": ("AmazonMQ::Broker", {}),
    "aws_docdb_cluster": ("DocDB::DBCluster", {}),
    "aws_sns_topic": ("SNS::Topic", {"name": "TopicName"}),
    "aws_sns_topic_subscription": ("SNS::Subscription", {}),
    "aws_cloudwatch_event_bus": ("Events::EventBus", {}),
    "aws_cloudwatch_event_rule": ("Events::Rule", {"is_enabled": "Enabled"}),
    "aws_cloudwatch_event_target": ("Events::Target", {}),
    "aws_scheduler_schedule": ("Scheduler::Schedule", {}),
    "aws_pipes_pipe": (
        "Pipes::Pipe",
        {"filter": "Filters", "dynamodb_stream_parameters": "DynamoDBStreamParameters"},
    ),
    "aws_sfn_state_machine": ("StepFunctions::StateMachine", {"name": "StateMachineName", "type": "StateMachineType"}),
    "aws_s3_bucket": ("S3::Bucket", {}),
    "aws_s3_bucket_notification": (
        "S3::Notification",
        {
            "bucket": "BucketName",
            "lambda_function": "LambdaConfigurations",
            "queue": "QueueConfigurations",
            "topic": "TopicConfigurations",
        },
    ),
    "aws_api_gateway_rest_api": ("ApiGateway::RestApi", {}),
    "aws_api_gateway_integration": (
        "ApiGatewayV2::Integration",
        {"rest_api_id": "ApiId", "uri": "IntegrationUri", "timeout_milliseconds": "TimeoutInMillis"},
    ),
    "aws_apigatewayv2_api": ("ApiGatewayV2::Api", {}),
    "aws_apigatewayv2_integration": ("ApiGatewayV2::Integration", {"timeout_milliseconds": "TimeoutInMillis"}),
    "aws_kms_key": ("KMS::Key", {"policy": "KeyPolicy", "is_enabled": "Enabled"}),
    "aws_kms_alias": ("KMS::Alias", {"name": "AliasName"}),
    "aws_kms_key_policy": ("KMS::KeyPolicy", {}),
    "aws_subnet": ("EC2::Subnet", {}),
    "aws_cloudwatch_metric_alarm": ("CloudWatch::Alarm", {"metric_query": "Metrics"}),
    "aws_db_instance": (
        "RDS::DBInstance",
        {"instance_class": "DBInstanceClass", "parameter_group_name": "DBParameterGroupName"},
    ),
    "aws_rds_cluster_instance": (
        "RDS::DBInstance",
        {
            "instance_class": "DBInstanceClass",
            "db_parameter_group_name": "DBParameterGroupName",
            "cluster_identifier": "DBClusterIdentifier",
        },
    ),
    "aws_rds_cluster": (
        "RDS::DBCluster",
        {
            "cluster_identifier": "DBClusterIdentifier",
            "db_cluster_parameter_group_name": "DBClusterParameterGroupName",
            "serverlessv2_scaling_configuration": "ServerlessV2ScalingConfiguration",
        },
    ),
    "aws_db_parameter_group": ("RDS::DBParameterGroup", {"name": "DBParameterGroupName"}),
    "aws_rds_cluster_parameter_group": ("RDS::DBClusterParameterGroup", {"name": "DBClusterParameterGroupName"}),
    "aws_db_proxy": ("RDS::DBProxy", {}),
}
# Blocks that may repeat. A plan writes every other block as a list of one.
REPEATED = ("filter", "lambda_function", "queue", "topic", "metric_query", "parameter")


def adapt(native: Declared) -> Declared:
    """Returns a Terraform resource with CloudFormation's type, property names and shapes."""
    native = with_undescribed_settings_unknown(native)
    kind, names = TYPES.get(native.type, (OTHER_TYPE, {}))
    name_argument = "function_name" if native.type == "aws_lambda_function" else "name"
    origin = native.properties.origin
    properties = Value(_renamed(native.properties.data, names, origin, name_argument), origin)
    reshaped = _RESHAPED[kind](properties) if kind in _RESHAPED else {}
    entries = dict(properties.entries()) | reshaped | {"Tags": _tags(properties, native.shared)}
    return native._replace(type=kind, properties=table(origin, **entries))


def _renamed(data: object, names: dict[str, str], origin: Location, name_argument: str = "") -> object:
    """Renames the keys of a block, however deep. `name_argument` is set for the resource's own block."""
    if isinstance(data, list):
        return [_renamed(item, names, origin) for item in data]
    if not isinstance(data, dict):
        return _as_reference(data)
    renamed = Table()
    for key, setting in Value(data, origin).entries():
        content = setting.data
        if isinstance(content, list) and len(content) == 1 and isinstance(content[0], dict) and key not in REPEATED:
            content = content[0]
        if content in ([], ""):
            continue
        if key not in TERRAFORM_MAPS and key != name_argument:
            content = _renamed(content, names, setting.origin)
        is_an_inner_name = key == "name" and not name_argument  # A block's `name` is not its resource's.
        if key in names and not is_an_inner_name:
            renamed.put(names[key], setting._replace(data=content))
        else:
            renamed.put("".join(map(str.title, key.split("_"))), setting._replace(data=content))
    return renamed


def _as_reference(data: object) -> object:
    """Turns a name that was taken from a resource into a reference, since two providers can each have one so named."""
    return getattr(data, "link", data)


def _tags(properties: Value, provider: Value) -> Value:
    """Returns a resource's tags over the provider's. A plan has merged them into tags_all, if all are known."""
    defaults = [block.at("tags") for block in provider.at("default_tags").each()]
    layers = [tags for tags in (*defaults, properties.at("TagsAll"), properties.at("Tags")) if tags.data is not None]
    for tags in layers:
        if not isinstance(tags.data, dict):
            return tags
    return Value(Table(entry for tags in layers for entry in tags.entries()), properties.origin)


def _function(properties: Value) -> dict[str, Value]:
    reservation = properties.at("ReservedConcurrentExecutions")
    if reservation.encoded in ("-1", "-1.0"):  # This is how the provider says that there is none.
        return {"ReservedConcurrentExecutions": reservation._replace(data=None)}
    return {}


def _mapping(properties: Value) -> dict[str, Value]:
    # The provider writes 0 for these when they are not set.
    maximums = {"ScalingConfig": "MaximumConcurrency", "ProvisionedPollerConfig": "MaximumPollers"}
    return {block: ABSENT for block, key in maximums.items() if properties.at(block, key).encoded in ("0", "0.0")}


def _metric(metric: Value) -> dict[str, object]:
    dimensions = metric.at("Dimensions")
    # Dimensions that are unknown as a whole may name any queue.
    pairs = dimensions.entries() or [("QueueName", unknown) for unknown in dimensions.each()]
    listed = [{"Name": name, "Value": _as_reference(value.data)} for name, value in pairs]
    return {"Namespace": metric.at("Namespace").data, "MetricName": metric.at("MetricName").data, "Dimensions": listed}


def _metric_query(query: Value) -> object:
    if placeholders.is_undecided(query.data):
        return query.data
    return {"Expression": query.at("Expression").data, "MetricStat": {"Metric": _metric(query.at("Metric"))}}


def _alarm(properties: Value) -> dict[str, Value]:
    reshaped = _metric(properties)
    reshaped["Metrics"] = [_metric_query(query) for query in properties.at("Metrics").each()]
    return {key: Value(data, properties.origin) for key, data in reshaped.items()}


def _parameters(properties: Value) -> dict[str, Value]:
    """Turns a parameter group's blocks into a mapping. One unknown name makes all of it unknown."""
    by_name = Table()
    for parameter in properties.at("Parameter").each():
        name = parameter.at("Name")
        if name.gap:
            return {"Parameters": name}
        by_name.put(name.encoded, parameter.at("Value"))
    return {"Parameters": Value(by_name, properties.origin)}


# For each type whose shape differs in more than names: what gives the properties to replace.
_RESHAPED: dict[str, Callable[[Value], dict[str, Value]]] = {
    "Lambda::Function": _function,
    "Lambda::EventSourceMapping": _mapping,
    "CloudWatch::Alarm": _alarm,
    "RDS::DBParameterGroup": _parameters,
    "RDS::DBClusterParameterGroup": _parameters,
    "S3::Notification": lambda properties: {"NotificationConfiguration": properties},
}
