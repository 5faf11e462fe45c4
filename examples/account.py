"""Builds resources with boto3. Every default is the healthy value, so a call states only what is wrong."""

import io
import json
import uuid
import zipfile
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property

from botocore.exceptions import ClientError

from examples.local_aws import REGION

DAY = 86_400


class Account:
    def __init__(self, aws, region=REGION, **credentials):
        self._aws, self._credentials, self._clients = aws, credentials, {}
        self.region = region
        self._statements = defaultdict(list)

    def __getitem__(self, service):
        if service not in self._clients:
            self._clients[service] = self._aws.client(service, self.region, **self._credentials)
        return self._clients[service]

    @cached_property
    def role(self):
        return self["iam"].create_role(RoleName=f"run-{self.region}", AssumeRolePolicyDocument="{}")["Role"]["Arn"]

    @cached_property
    def pager(self):
        topic = self.topic("on-call")
        self["sns"].subscribe(TopicArn=topic, Protocol="email", Endpoint="on-call@example.com")
        return topic

    def permit(self, service, target, source):
        """Lets a service send to a function, a queue or a topic."""
        kind, principal = target.split(":")[2], f"{service}.amazonaws.com"
        if kind == "lambda":
            function, qualifier = ":".join(target.split(":")[:7]), target.split(":")[7:]
            named = {"StatementId": uuid.uuid4().hex, "SourceArn": source} | (
                {"Qualifier": qualifier[0]} if qualifier else {}
            )
            with suppress(self["lambda"].exceptions.ResourceNotFoundException):
                self["lambda"].add_permission(
                    FunctionName=function, Action="lambda:InvokeFunction", Principal=principal, **named
                )
            return
        statement = {"Effect": "Allow", "Principal": {"Service": principal}, "Action": f"{kind}:*", "Resource": target}
        self._statements[target].append(statement | {"Condition": {"ArnEquals": {"aws:SourceArn": source}}})
        policy = json.dumps({"Version": "2012-10-17", "Statement": self._statements[target]})
        with suppress(ClientError):  # It may be meant not to exist.
            if kind == "sqs":
                self["sqs"].set_queue_attributes(QueueUrl=self.url(target), Attributes={"Policy": policy})
            elif kind == "sns":
                self["sns"].set_topic_attributes(TopicArn=target, AttributeName="Policy", AttributeValue=policy)

    def function(self, name, *, timeout=10, reserved=None, environment=None, on_failure=None, **settings):
        code = io.BytesIO()
        with zipfile.ZipFile(code, "w") as archive:
            archive.writestr("app.py", "")
        usual = {"Runtime": "python3.14", "Handler": "app.handle", "MemorySize": 512, "Timeout": timeout}
        arn = self["lambda"].create_function(
            FunctionName=name,
            Role=self.role,
            Code={"ZipFile": code.getvalue()},
            Environment={"Variables": environment or {}},
            **usual | settings,
        )["FunctionArn"]
        if reserved is not None:
            self["lambda"].put_function_concurrency(FunctionName=name, ReservedConcurrentExecutions=reserved)
        if on_failure:
            destinations = {"OnFailure": {"Destination": on_failure}}
            self["lambda"].put_function_event_invoke_config(FunctionName=name, DestinationConfig=destinations)
        return arn

    def tag(self, arn, tags):
        if ":sqs:" in arn:
            self["sqs"].tag_queue(QueueUrl=self.url(arn), Tags=tags)
        else:
            self["lambda"].tag_resource(Resource=arn, Tags=tags)

    def url(self, queue):
        _, _, _, region, account, name = queue.split(":")
        return f"https://sqs.{region}.amazonaws.com/{account}/{name}"

    def dlq(self, name, *, retention=14 * DAY, watched=True):
        arn = self.queue(name, dlq=None, retention=retention)
        if watched:
            self["cloudwatch"].put_metric_alarm(
                AlarmName=f"{name}-not-empty",
                Namespace="AWS/SQS",
                MetricName="ApproximateNumberOfMessagesVisible",
                Dimensions=[{"Name": "QueueName", "Value": name}],
                Statistic="Maximum",
                Period=300,
                EvaluationPeriods=1,
                Threshold=0,
                ComparisonOperator="GreaterThanThreshold",
                AlarmActions=[self.pager] if watched is True else watched,
            )
        return arn

    def queue(self, name, *, visibility=60, retention=4 * DAY, dlq=True, receives=5, **attributes):
        attributes |= {"VisibilityTimeout": str(visibility), "MessageRetentionPeriod": str(retention)}
        stem, dot, suffix = name.partition(".")
        if dot:
            attributes["FifoQueue"] = "true"
        if dlq:
            target = self.dlq(f"{stem}-dlq{dot}{suffix}") if dlq is True else dlq
            attributes["RedrivePolicy"] = json.dumps({"deadLetterTargetArn": target, "maxReceiveCount": receives})
        url = self["sqs"].create_queue(QueueName=name, Attributes=attributes)["QueueUrl"]
        return self["sqs"].get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]

    def stream(self, name, shards=2):
        self["kinesis"].create_stream(StreamName=name, ShardCount=shards)
        return self["kinesis"].describe_stream_summary(StreamName=name)["StreamDescriptionSummary"]["StreamARN"]

    def mapping(self, source, function, *, cap=10, partial=True, **settings):
        if ":sqs:" not in source:
            settings = {"StartingPosition": "LATEST"} | settings
        elif cap:
            settings["ScalingConfig"] = {"MaximumConcurrency": cap}
        if partial:
            settings["FunctionResponseTypes"] = ["ReportBatchItemFailures"]
        created = self["lambda"].create_event_source_mapping(EventSourceArn=source, FunctionName=function, **settings)
        return created["UUID"]

    def topic(self, name, **attributes):
        return self["sns"].create_topic(Name=name, Attributes=attributes)["TopicArn"]

    def subscribe(self, topic, target, *, dlq=None, permitted=True):
        attributes = {"RedrivePolicy": json.dumps({"deadLetterTargetArn": dlq})} if dlq else {}
        protocol = target.split(":")[2]
        self["sns"].subscribe(TopicArn=topic, Protocol=protocol, Endpoint=target, Attributes=attributes)
        for receiver in filter(None, (target, dlq) if permitted else ()):
            self.permit("sns", receiver, topic)

    def rule(self, name, target, *, dlq=None, bus="default", permitted=True, schedule=None, **settings):
        when = {"ScheduleExpression": schedule} if schedule else {"EventPattern": '{"source": ["shop"]}'}
        arn = self["events"].put_rule(Name=name, EventBusName=bus, **when)["RuleArn"]
        for receiver in filter(None, (target, dlq) if permitted else ()):
            self.permit("events", receiver, arn)
        settings |= {"DeadLetterConfig": {"Arn": dlq}} if dlq else {}
        self["events"].put_targets(Rule=name, EventBusName=bus, Targets=[{"Id": "first", "Arn": target, **settings}])

    def machine(self, name, **states):
        definition = json.dumps({"StartAt": next(iter(states)), "States": states})
        created = self["stepfunctions"].create_state_machine(name=name, definition=definition, roleArn=self.role)
        return created["stateMachineArn"]

    def http_api(self, name, function, **settings):
        api = self["apigatewayv2"].create_api(Name=name, ProtocolType="HTTP")["ApiId"]
        self["apigatewayv2"].create_integration(
            ApiId=api, IntegrationType="AWS_PROXY", IntegrationUri=function, PayloadFormatVersion="2.0", **settings
        )

    def database(self, name, *, max_connections=None, size="db.t3.micro"):
        settings = {}
        if max_connections:
            rds, settings = self["rds"], {"DBParameterGroupName": name}
            rds.create_db_parameter_group(DBParameterGroupFamily="postgres16", Description=name, **settings)
            limit = {"ParameterName": "max_connections", "ParameterValue": str(max_connections)}
            rds.modify_db_parameter_group(Parameters=[limit | {"ApplyMethod": "immediate"}], **settings)
        created = self["rds"].create_db_instance(
            DBInstanceIdentifier=name, Engine="postgres", DBInstanceClass=size, AllocatedStorage=20, **settings
        )
        return created["DBInstance"]["Endpoint"]["Address"]

    def measure(self, namespace, metric, *values, every=300, **dimensions):
        """Writes a point for each value, `every` seconds apart. The last one is now, and None writes none."""
        named = [{"Name": name, "Value": text} for name, text in dimensions.items()]
        now, data = datetime.now(UTC), []
        for age, value in enumerate(reversed(values)):
            if value is not None:
                moment = now - timedelta(seconds=age * every)
                data.append({"MetricName": metric, "Dimensions": named, "Value": value, "Timestamp": moment})
        self["cloudwatch"].put_metric_data(Namespace=namespace, MetricData=data)
