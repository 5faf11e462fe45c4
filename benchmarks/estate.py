"""A generated account on a loopback server, with the pages, latency and Lambda quotas that moto lacks."""

import json
import random
import re
import threading
import time
import zlib
from collections import Counter
from urllib.parse import parse_qs, unquote, urlsplit

from examples.local_aws import Reply

FIRST_ACCOUNT = 100_000_000_001
REGIONS = ("us-east-1", "eu-west-1", "ap-south-1", "sa-east-1")
QUOTAS = {"GetFunction": 100, "lambda": 15}
_LAMBDA_PATHS = {
    r"/functions/?$": "ListFunctions",
    r"/event-source-mappings/?$": "ListEventSourceMappings",
    r"/account-settings/?$": "GetAccountSettings",
    r"/concurrency$": "GetFunctionConcurrency",
    r"/configuration$": "GetFunctionConfiguration",
    r"/aliases$": "ListAliases",
    r"/functions/[^/]+$": "GetFunction",
}


def refusal(request, code, status=400):
    """An error in the protocol that the request's service speaks."""
    if request.signed("service") in ("sts", "sns", "rds", "s3", "ec2"):
        error = f"<Error><Code>{code}</Code><Message>refused</Message></Error>"
        wrappers = {"s3": "{}", "ec2": "<Response><Errors>{}</Errors></Response>"}
        body = wrappers.get(request.signed("service"), "<ErrorResponse>{}</ErrorResponse>").format(error)
        return Reply(body.encode(), status, ())
    return Reply(json.dumps({"__type": code, "message": "refused"}).encode(), status, (("x-amzn-ErrorType", code),))


def operation(request):
    service, path = request.signed("service"), urlsplit(request.path).path
    if target := request.headers.get("X-Amz-Target"):
        return target.rpartition(".")[2]
    if action := re.search(rb"\bAction=(\w+)", request.body):
        return action[1].decode()
    known = (name for pattern, name in _LAMBDA_PATHS.items() if service == "lambda" and re.search(pattern, path))
    return next(known, f"{service} {path}")


def account_of(request):
    return re.sub(r"\D", "", request.signed("key")) or str(FIRST_ACCOUNT)


def busy_series(query, params):
    """Answers for a consumer that is busy all day, which costs the most. One in twenty fails every run."""
    stat = query["MetricStat"]
    metric, names = stat["Metric"]["MetricName"], [pair["Value"] for pair in stat["Metric"]["Dimensions"]]
    is_failing = metric == "Errors" and zlib.crc32(names[0].encode()) % 20 == 0
    value = 0
    if stat["Stat"] != "Sum":
        value = 2
    elif is_failing or metric == "Invocations" or metric.startswith("NumberOfMessages"):
        value = stat["Period"]
    times = list(range(int(params["StartTime"]), int(params["EndTime"]), stat["Period"]))
    return {"Id": query["Id"], "Timestamps": times, "Values": [value] * len(times), "StatusCode": "Complete"}


class Estate:
    """Three functions in ten poll a queue. Every account and region holds the same ones."""

    def __init__(self, functions, *, seed=0, accounts=1, regions=1, latency=0.0, quotas=False):
        chance = random.Random(seed)
        self.functions = {f"fn-{n:06}": chance.choice([3, 10, 30, 300]) for n in range(functions)}
        polled = sorted(chance.sample(sorted(self.functions), functions * 3 // 10))
        self.reserved = {name: chance.choice([None, None, None, 0, 2, 20]) for name in polled}
        self.caps = {name: chance.choice([None, None, 10]) for name in polled}
        self.queues = {}
        for name in polled:
            redrives = chance.random() < 0.7
            self.queues[name] = (chance.choice([30, 1800]), chance.choice([1, 5]) if redrives else None)
            self.queues |= {f"{name}-dlq": (30, None)} if redrives else {}
        self.accounts = [str(FIRST_ACCOUNT + n) for n in range(accounts)]
        self.regions, self.latency, self.quotas = REGIONS[:regions], latency, QUOTAS if quotas else {}
        self.calls, self.throttled, self.session_seconds = Counter(), 0, 3600
        self.billed = 0
        self._buckets, self._lock = {}, threading.Lock()

    def floor(self):
        """The least time in which one region's Lambda reads fit the quota."""
        calls = -(-len(self.functions) // 50) + -(-len(self.caps) // 100) + len(self.caps) + 1
        return max(0, calls - QUOTAS["lambda"]) / QUOTAS["lambda"] + self.latency

    def answer(self, request):
        name, where = operation(request), (account_of(request), request.signed("region"))
        allowed = self._take(where, name if name in QUOTAS else request.signed("service"))
        time.sleep(self.latency)
        if not allowed:
            return refusal(request, "TooManyRequestsException", 429)
        with self._lock:
            self.calls[name] += 1
        url = urlsplit(request.path)
        params = {key: values[0] for key, values in parse_qs(url.query or request.body.decode()).items()}
        params |= json.loads(request.body) if request.body.startswith(b"{") else {}
        function = re.search(r"/functions/([^/]+)", url.path)
        document = self._document(name, *where, params, function and unquote(function[1]))
        if isinstance(document, str):
            wrapped = f"<{name}Response><{name}Result>{document}</{name}Result></{name}Response>"
            return Reply(
                (f"<Reply>{document}</Reply>" if " " in name or "Regions" in name else wrapped).encode(), 200, ()
            )
        gone = "ResourceNotFoundException" if function else "QueueDoesNotExist"
        return refusal(request, gone) if document is None else Reply.of(document)

    def _take(self, where, quota):
        if (rate := self.quotas.get(quota)) is None:
            return True
        with self._lock:
            now = time.monotonic()
            tokens, then = self._buckets.get((where, quota), (rate, now))
            tokens = min(rate, tokens + (now - then) * rate)
            self._buckets[where, quota] = (tokens - (tokens >= 1), now)
            self.throttled += tokens < 1
        return tokens >= 1

    def _document(self, name, account, region, params, function):
        def arn(service, resource):
            return f"arn:aws:{service}:{region}:{account}:{resource}"

        def page(key, names, size, describe, token="NextMarker"):
            start = int(params.get("Marker") or params.get("NextToken") or 0)
            more = {token: str(start + size)} if start + size < len(names) else {}
            return {key: [describe(name) for name in list(names)[start : start + size]]} | more

        def configuration(each):
            settings = {"Timeout": self.functions[each], "MemorySize": 512, "Runtime": "python3.14"}
            return {"FunctionName": each, "FunctionArn": arn("lambda", f"function:{each}")} | settings

        def mapping(each):
            ends = {"FunctionArn": arn("lambda", f"function:{each}"), "EventSourceArn": arn("sqs", each)}
            scaling = {"ScalingConfig": {"MaximumConcurrency": self.caps[each]}} if self.caps[each] else {}
            return {"UUID": f"{each:0>36}", "State": "Enabled", "BatchSize": 10} | ends | scaling

        reservation = (
            {} if self.reserved.get(function) is None else {"ReservedConcurrentExecutions": self.reserved[function]}
        )
        match name:
            case "ListFunctions":
                return page("Functions", self.functions, 50, configuration)
            case "ListEventSourceMappings":
                wanted = (params.get("FunctionName") or params.get("EventSourceArn", "")).rpartition(":")[2]
                return page("EventSourceMappings", self.caps.keys() & {wanted} if wanted else self.caps, 100, mapping)
            case "GetFunctionConfiguration":
                return configuration(function) if function in self.functions else None
            case "ListDeadLetterSourceQueues":
                url = params["QueueUrl"]
                return {"queueUrls": [url.removesuffix("-dlq")] * url.endswith("-dlq")}
            case "GetFunctionConcurrency":
                return reservation
            case "GetFunction":
                return {"Concurrency": reservation} if reservation else {}
            case "GetAccountSettings":
                return {"AccountLimit": {"ConcurrentExecutions": 1000, "UnreservedConcurrentExecutions": 800}}
            case "ListQueues":
                names = self.queues if "MaxResults" in params else list(self.queues)[:1000]
                url = f"https://sqs.{region}.amazonaws.com/{account}/{{}}"
                return page("QueueUrls", names, 1000, url.format, "NextToken")
            case "GetQueueAttributes":
                if (queue := params["QueueUrl"].rpartition("/")[2]) not in self.queues:
                    return None
                visibility, receives = self.queues[queue]
                policy = {"deadLetterTargetArn": arn("sqs", f"{queue}-dlq"), "maxReceiveCount": receives}
                attributes = {"VisibilityTimeout": str(visibility), "MessageRetentionPeriod": "345600"}
                attributes |= {
                    "ApproximateNumberOfMessages": "0",
                    "RedrivePolicy": json.dumps(policy) if receives else "",
                }
                return {"Attributes": attributes}
            case "GetMetricData":
                self.billed += len(params["MetricDataQueries"])
                return {"MetricDataResults": [busy_series(query, params) for query in params["MetricDataQueries"]]}
            case "ListAccounts":
                return page("Accounts", self.accounts, 20, lambda id: {"Id": id, "State": "ACTIVE"}, "NextToken")
            case "GetCallerIdentity":
                return f"<Account>{account}</Account>"
            case "AssumeRole":
                expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + self.session_seconds))
                key = (
                    f"<AccessKeyId>role{params['RoleArn'].split(':')[4]}</AccessKeyId><Expiration>{expiry}</Expiration>"
                )
                secrets = "<SecretAccessKey>role-secret</SecretAccessKey><SessionToken>role-token</SessionToken>"
                return f"<Credentials>{key}{secrets}</Credentials>"
            case "DescribeRegions":
                return "<regionInfo>{}</regionInfo>".format(
                    "".join(f"<item><regionName>{r}</regionName></item>" for r in self.regions)
                )
        return "" if name in ("ListSubscriptions", "s3 /") else {}
