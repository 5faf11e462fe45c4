"""CloudFormation and SAM templates, which is also what the CDK and the Serverless Framework write."""

from collections.abc import Mapping

from infrawise_py.base.errors import InfrawiseError
from infrawise_py.iac import marks
from infrawise_py.iac.declared import Declarations, Declared, Table, Value, unresolved
from infrawise_py.model.facts import Gap
from infrawise_py.model.location import Location
from infrawise_py.model.scope import Scope
from infrawise_py.providers.aws.declared.cloudformation import sam
from infrawise_py.providers.aws.declared.cloudformation.intrinsics import Resolver
from infrawise_py.providers.aws.declared.cloudformation.loops import unrolled
from infrawise_py.providers.aws.declared.stack import NAMEABLE

_KNOWN_TRANSFORMS = ("AWS::Serverless", "AWS::LanguageExtensions", "AWS::SecretsManager", "AWS::CodeDeployBlueGreen")
_JOINING = ("Serverless::Function", "Lambda::EventSourceMapping", "Lambda::EventInvokeConfig", "SNS::Subscription")
_SPELLINGS = {f"AWS::{kind}".casefold(): kind for kind in (*NAMEABLE, *_JOINING)}
_NESTED = ("CloudFormation::Stack", "Serverless::Application")
_IRRELEVANT = ("IAM::", "Logs::", "CDK::", "Lambda::Permission", "Lambda::LayerVersion")


def is_template(document: object) -> bool:
    resources = document.get("Resources") if isinstance(document, dict) else None
    if isinstance(resources, list):  # Malformed, which reading it will say.
        return any(isinstance(entry, dict) and "AWS::" in str(entry) for entry in resources)
    return isinstance(resources, dict) and any(
        key.startswith("Fn::") or (isinstance(entry, dict) and "::" in str(entry.get("Type")))
        for key, entry in resources.items()
    )


def read_template(document: Table, file: str, language: str, parameters: Mapping[str, str]) -> Declarations:
    template = Value(document, Location(file))
    if not isinstance(document["Resources"], dict):
        raise InfrawiseError(f"{template.at('Resources').origin}: Resources must be a mapping from names to resources.")
    resolver = Resolver(template, parameters)
    found = Declarations(Scope(source=file, language=language), parameters=set(resolver.parameters))
    for macro in template.at("Transform").each():
        if not (name := macro.at("Name").text or macro.text).startswith(_KNOWN_TRANSFORMS):
            found.unexpanded.append((Gap(f"the macro {name} is not expanded"), None))
    resolver.conditions.update(unrolled(template.at("Conditions"), resolver, found))
    entries = unrolled(template.at("Resources"), resolver, found)
    resolver.resources.update(entries)
    for id, entry in entries.items():
        written = entry.at("Type").text
        kind = _SPELLINGS.get(written.casefold(), written.removeprefix("AWS::"))
        if not kind and id != "Fn::Transform":
            where = entry.origin if entry.data else template.at("Resources").data.origins.get(id, file)
            raise InfrawiseError(f"{where}: {id} has no Type. Check the indentation.")
        condition = entry.at("Condition").text
        if kind.startswith(_IRRELEVANT) or (exists := resolver.condition(condition) if condition else True) is False:
            continue
        properties = resolver.resolve(entry.at("Properties").otherwise(Value(Table(), entry.origin)))
        doubt = unresolved(f"condition {condition}") if exists is None else None
        declared = Declared(id, kind, properties._replace(origin=entry.origin), entry.origin, doubt=doubt)
        if kind in _NESTED or kind.endswith("::MODULE") or id == "Fn::Transform":
            handed = properties.data if id != "Fn::Transform" else marks.link(marks.ANYTHING)
            found.unexpanded.append((Gap(f"{id} is not expanded: lint its template too"), handed))
            place = properties.at("TemplateURL").otherwise(properties.at("Location"))
            found.nested.append(
                (entry.at("Metadata", "aws:asset:path").text or place.text, properties.at("Parameters"))
            )
        elif "::" in written and not written.lower().startswith(("aws::", "custom::")):
            found.passed_over.add(f"resources of {written.partition('::')[0]}")
        found.resources.append(declared)
    sam.expand(found, resolver.resolve(template.at("Globals")), entries)
    return found
