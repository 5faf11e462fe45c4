"""AWS's defaults, ranges and scaling figures."""

DAY = 86_400

SQS_START_CONCURRENCY = 5
SQS_RAMP_PER_MINUTE = 300
SQS_MAX_CONCURRENCY = 1250
MIN_CAP = 2
MAX_CAP = 1000
MIN_SQS_POLLERS = 2
DEFAULT_MAX_POLLERS = 200
UNRESERVABLE = 100  # Lambda keeps this much of the pool back from reservations.

MAX_TIMEOUT = 900
MAX_MEMORY = 10_240
MAX_UNBUFFERED_BATCH = 10  # Of SQS: with no batching window, and on a FIFO queue.
MIN_RECORD_AGE = 60
MAX_VISIBILITY = 43_200
MAX_RETENTION = 14 * DAY
TABLE_STREAM_RETENTION = DAY
ADVISED_RECEIVES = 5
ADVISED_RESERVATION = 5
DEFAULT_ASYNC_RETRIES = 2
UNBOUNDED = -1
KAFKA_QUEUE_MODE = "Queue"
MEMORY_EXTREMES = (128, 10_240)

# What AWS assumes when a setting is absent, by the API's name for it.
DEFAULTS: dict[str, int] = {
    "Timeout": 3,
    "MemorySize": 128,
    "VisibilityTimeout": 30,
    "MessageRetentionPeriod": 4 * DAY,
    "maxReceiveCount": 10,
    "MaximumBatchingWindowInSeconds": 0,
    "ParallelizationFactor": 1,
    "MaximumRetryAttempts": UNBOUNDED,
    "MaximumRecordAgeInSeconds": UNBOUNDED,
}

RANGES: dict[str, tuple[int, int]] = {
    "Timeout": (1, 5400),  # 900, but for functions on Managed Instances.
    "MemorySize": (128, 32_768),
    "ReservedConcurrentExecutions": (0, 1_000_000),
    "VisibilityTimeout": (0, MAX_VISIBILITY),
    "MessageRetentionPeriod": (60, MAX_RETENTION),
    "maxReceiveCount": (1, 1000),
    "BatchSize": (1, 10_000),
    "MaximumBatchingWindowInSeconds": (0, 300),
    "MaximumConcurrency": (MIN_CAP, MAX_CAP),
    "ParallelizationFactor": (1, 10),
    "MaximumRetryAttempts": (UNBOUNDED, 10_000),
    "MaximumRecordAgeInSeconds": (UNBOUNDED, 604_800),
}


def default_batch_size(source_kind: str) -> int:
    return 10 if source_kind == "sqs" else 100


def invokes_per_poller(source_kind: str, consumption_mode: object) -> int:
    return 5 if source_kind == "kafka" and consumption_mode != KAFKA_QUEUE_MODE else 10


def default_retries(consumption_mode: object) -> int:
    return 0 if consumption_mode == KAFKA_QUEUE_MODE else UNBOUNDED
