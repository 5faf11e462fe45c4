"""The Cloudflare reader gives every default, boundary and join its exact value."""

import pytest

from tests.platforms.code import UNREAD, block, check_model, modelled, named, wrangler

DAY = 86_400


def jobs(*others, **settings):
    return {"wrangler.json": wrangler({"queue": "jobs"} | settings, *others)}


def declared(settings):
    return {"main.tf": block("cloudflare_queue", "jobs", 'queue_name = "jobs"', f"settings = {{ {settings} }}")}


def sends(queue, dead_letter_queue):
    return {"queue": queue, "dead_letter_queue": dead_letter_queue}


@named(
    ("files", "expected"),
    {
        "defaults": (
            jobs(),
            {"kind": "queue", "worker": "w", "attempts": 3, "retry_delay": 0, "batch": 10, "retention": 4 * DAY}
            | {"dead_letter": None, "free_name": "jobs-dlq", "active": True, "loop": (), "when": (), "source": None},
        ),
        "written": (
            jobs(max_retries=0, retry_delay=7, max_batch_size=1, dead_letter_queue="dead"),
            {"attempts": 0, "retry_delay": 7, "batch": 1, "settles_each": True, "free_name": None},
        ),
        "pulled": (jobs(type="http_pull"), {"kind": "pull", "worker": None, "settles_each": True}),
        "a declared queue": (jobs() | declared("delivery_paused = false"), {"retention": 4 * DAY, "active": True}),
        "a paused queue": (
            jobs() | declared("delivery_paused = true, message_retention_period = 90"),
            {"retention": 90, "active": False},
        ),
        "a name that is taken": (jobs({"queue": "jobs-dlq"}), {"free_name": "jobs-dlq-2"}),
        "a loop of one": (jobs(dead_letter_queue="jobs"), {"loop": ("jobs",), "reads_dead_letters": True}),
        "the first of a loop": (jobs(sends("z", "jobs"), dead_letter_queue="z"), {"loop": ("jobs", "z")}),
        "the second of a loop": (jobs(sends("a", "jobs"), dead_letter_queue="a"), {"loop": ()}),
        "the way into a loop": (jobs(sends("y", "z"), sends("z", "y"), dead_letter_queue="y"), {"loop": ()}),
    },
)
def test_a_consumer(files, expected):
    check_model(files, "jobs", expected)


@pytest.mark.parametrize(("length", "is_cut"), [(59, False), (60, True)])
def test_a_new_queue_s_name_has_at_most_63_characters(length, is_cut):
    queue = "q" * length
    (name,) = modelled({"wrangler.json": wrangler({"queue": queue})}, [f"{queue} free_name"]).values()
    assert (len(name), name != f"{queue}-dlq") == (63, is_cut)


@named(
    ("files", "expected"),
    {
        "defaults": (jobs(), {"ceiling": 250, "consumes": True, "databases": ()}),
        "capped": (jobs(max_concurrency=4), {"ceiling": 4}),
        "partly capped": (jobs({"queue": "mail"}, max_concurrency=4), {"ceiling": 250}),
        "paused": (jobs() | declared("delivery_paused = true"), {"consumes": False}),
    },
)
def test_a_worker(files, expected):
    check_model(files, "w", expected)


def through_names(count):
    aliases = "".join(f"const n{number + 1} = n{number}\n" for number in range(1, count))
    return f"import n1 from 'sdk'\n{aliases}export default {{ queue: n{count} }}"


def exported(body):
    return f"import sdk from 'sdk'\nexport default {{ async queue(delivered) {{ {body} }} }}"


@named(
    ("source", "expected"),
    {
        "no call": (exported("console.log(delivered)"), False),
        "ack": (exported("for (const item of delivered.messages) item.ack()"), True),
        "ackAll": (exported("delivered.ackAll()"), False),
        "a package gets the batch": (exported("sdk.handle(delivered)"), UNREAD),
        "a package gets a message": (exported("for (const item of delivered.messages) sdk.handle(item)"), UNREAD),
        "a package gets one in a callback": (exported("delivered.messages.map((item) => sdk.handle(item))"), UNREAD),
        "a package gets a body": (exported("delivered.messages.map((item) => sdk.handle(item.body))"), False),
        "a package's handler": ("import sdk from 'sdk'\nconst app = sdk()\nexport default { queue: app.run }", UNREAD),
        "a class": ("export default class { async queue(batch) {} }", False),
        "an assignment": ("const app = {}\napp.queue = async (batch) => {}\nexport default app", False),
        "a package's handler, by four names": (through_names(4), UNREAD),
        "the same, by five": (through_names(5), False),
        "a package's other member": ("import sdk from 'sdk'\nexport default { fetch: sdk, queue() {} }", False),
        "no handler": ("export default { queue: 'jobs' }", UNREAD),
        "a missing file": ("import { a } from './a'\nexport default { queue() { a() } }", UNREAD),
        "an asset": ("import a from './a.html'\nexport default { queue() { return a } }", False),
    },
)
def test_whether_a_worker_settles_each_message(source, expected):
    check_model(jobs() | {"index.js": source}, "jobs", {"settles_each": expected})


@named(("last", "expected"), {"ack": ("export const b = (message) => message.ack()", True), "none": ("", UNREAD)})
def test_the_search_goes_on_past_a_file_that_does_not_parse(last, expected):
    main = "import { a } from './a'\nimport { b } from './b'\nexport default { queue() {} }"
    check_model(jobs() | {"index.js": main, "a.js": "const = ;", "b.js": last}, "jobs", {"settles_each": expected})


def test_a_loop_keeps_to_its_environment_and_prefers_its_own_file():
    def staged(*consumers):
        return {"queues": {"consumers": list(consumers)}}

    back = sends("z", "jobs")
    files = {"wrangler.json": wrangler(env={"a": staged(back), "b": staged(sends("jobs", "z"))})}
    check_model(files, "jobs", {"loop": ()})
    files = {"wrangler.json": wrangler(sends("jobs", "z"), back), "a/wrangler.json": wrangler({"queue": "z"}, name="a")}
    check_model(files, "jobs", {"loop": ("jobs", "z")})
