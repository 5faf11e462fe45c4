"""Small pieces of code for the three platforms."""

import json

from tests.code import linted


def seen(files, **options):
    """Each finding's rule and severity."""
    report = linted({"main.tf": files} if isinstance(files, str) else files, **options)
    return sorted(f"{each.rule} {each.severity.value}" for each in report.findings)


def block(kind, label, *lines):
    return "\n".join([f'resource "{kind}" "{label}" {{', *lines, "}\n"])


def nested(name, *lines):
    return "\n".join([f"{name} {{", *lines, "}"])


def wrangler(*consumers, **more):
    return json.dumps({"name": "w", "main": "index.js", "queues": {"consumers": list(consumers)}} | more, indent=1)


def host(**settings):
    return json.dumps({"version": "2.0"} | settings, indent=1)


def trigger(kind="serviceBus", *others, disabled=False, **binding):
    own = {"type": f"{kind}Trigger", "queueName": "jobs", "connection": "BUS"} | binding
    return json.dumps({"disabled": disabled, "bindings": [own, *others]}, indent=1)


def arm(*resources, **more):
    schema = "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#"
    return json.dumps({"$schema": schema, "resources": list(resources)} | more, indent=1)
