"""The exact value of each intrinsic function and condition of a template, or what it is said to wait for."""

# ruff: noqa: E501 (its tables hold one case a row)

from tests.code import cases as deployments_at_fault
from tests.code import linted, poller_yaml, queue_yaml
from tests.declared_model import items
from tests.declared_stacks import answer, resource
from tests.tables import cases

HEAD = """\
Transform: AWS::LanguageExtensions
Parameters:
  P: {Type: String}
  Q: {Type: String}
  One: {Type: String, AllowedValues: [only]}
  Names: {Type: CommaDelimitedList, Default: "a, b"}
  Table: {Type: String, Default: {a: b}}
Mappings:
  Same: {a: {v: x, w: x}, b: {v: x, w: x}}
  Differs: {a: {v: x}, b: {v: y}}
"""


def shortened(text):
    return str(text).replace("? the value of ", "? ").replace(" is not known before deployment", "")


def evaluated(expression, condition="{Condition: Undefined}"):
    resources = resource("Probe", "Lambda::Function", f"Runtime: {expression}") + resource("Jobs", "SQS::Queue")
    report = linted({"t.yaml": f"{HEAD}Conditions: {{C: {condition}}}\nResources:\n{resources}"})
    return shortened(answer(items(report, "functions")["Probe"], "runtime"))


EXPRESSIONS = {
    "the only allowed value": ("!Ref One", "only"),
    "a default that is no text": ("!Ref Table", "None"),
    "a literal variable": ("!Sub '${!Name}-${One}'", "${Name}-only"),
    "a list in a text": ("!Sub '${Names}'", "a,b"),
    "own variables": ("!Sub ['${a.b}${c}${One}', {a.b: x, c: ''}]", "xonly"),
    "no variables": ("!Sub ['${One}']", "only"),
    "no value in a text": ("!Sub 'a${AWS::NoValue}'", "a"),
    "a list without its absent item": ("!Join ['-', [a, !Ref AWS::NoValue, b]]", "a-b"),
    "a length": ("{Fn::Length: !Ref Names}", "2"),
    "the length of a list that may be shorter": ("{Fn::Length: [a, !If [C, b, !Ref AWS::NoValue]]}", "? the undefined condition Undefined"),
    "JSON": ("{Fn::ToJsonString: {a: [é, !Ref One]}}", '{"a": ["é", "only"]}'),
    "the first zone": ("!Select [0, !GetAZs '']", "zone 1 of the region"),
    "the last zone": ("!Select [5, !GetAZs '']", "zone 6 of the region"),
    "past the last zone": ("!Select [6, !GetAZs '']", "? Fn::Select at t.yaml:13"),
    "the account in an ARN": ("!Select [4, !Split [':', !GetAtt Jobs.Arn]]", "? part 4 of ${Jobs.Arn}"),
    "the name in an ARN": ("!Select [5, !Split [':', !GetAtt Jobs.Arn]]", "? Jobs.Name"),
    "the end of a function's ARN": ("!Select [7, !Split [':', !Ref Jobs]]", "? Jobs.Name"),
    "past the end of an ARN": ("!Select [8, !Split [':', !GetAtt Jobs.Arn]]", "? Fn::Select at t.yaml:13"),
    "a part of what is no ARN": ("!Select [5, !Split [':', !GetAtt Jobs.QueueUrl]]", "? Jobs.QueueUrl"),
    "a part of an input": ("!Select [0, !Split [':', !Ref P]]", "? parameter P"),
    "a function that is not worked out": ("!Base64 a", "? Fn::Base64"),
    "the same, of an input": ("!Base64 {Ref: P}", "? parameter P"),
    "a function that does not exist": ("{Fn::Novel: a}", "? the function at t.yaml:13"),
    "an import": ("!ImportValue shop-jobs", "? import shop-jobs"),
    "a dynamic reference": ("'{{resolve:ssm:/a/b}}'", "? a dynamic reference to ssm"),
    "SAM's name for an alias": ("!Ref ProbeAliaslive", "? Probe.Alias"),
    "the same, of no function": ("!Ref OtherAliaslive", "? OtherAliaslive"),
    "two branches that agree": ("!If [C, a, a]", "a"),
    "two branches that differ": ("!If [C, a, b]", "? the undefined condition Undefined"),
    "three branches": ("!If [C, a, a, b]", "? the undefined condition Undefined"),
    "a map": ("!FindInMap [Differs, b, v]", "y"),
    "a map whose entries agree": ("!FindInMap [Same, !Ref P, !Ref Q]", "x"),
    "the same, with a default that differs": ("!FindInMap [Same, !Ref P, v, DefaultValue: z]", "x"),
    "a default": ("!FindInMap [Differs, c, v, DefaultValue: z]", "z"),
    "a missing key": ("!FindInMap [Differs, c, v]", "? the missing key of Differs"),
    "a macro": ("{Fn::Transform: {Name: Own}}", "? Fn::Transform"),
}  # fmt: skip


@cases(("expression", "expected"), EXPRESSIONS)
def test_an_expression(expression, expected):
    assert evaluated(expression) == expected


SURELY, NEVER, MAYBE = "!Equals [a, a]", "!Equals [a, b]", "{Condition: Undefined}"
CONDITIONS = {
    "equal lists": ("!Equals [[a, b], !Ref Names]", "yes"),
    "different lists": ("!Equals [[b], !Ref Names]", "no"),
    "a list and an input": ("!Equals [!Ref P, !Ref Names]", "? parameter P"),
    "a list and a text": ("!Equals [a, !Ref Names]", "no"),
    "an input and itself": ("!Equals [!Ref P, !Ref P]", "yes"),
    "lists of the same input": ("!Equals [[!Ref P], [!Ref P]]", "yes"),
    "a text that cannot be the other": ("!Equals [b, !Sub 'a${P}']", "no"),
    "what cannot be told": ("!Equals [!Base64 {Ref: Jobs}, a]", "? Jobs"),
    "a doubt and a falsehood": (f"!And [{MAYBE}, {NEVER}]", "no"),
    "a doubt and a truth": (f"!And [{SURELY}, {MAYBE}]", "? the undefined condition Undefined"),
    "a doubt or a truth": (f"!Or [{MAYBE}, {SURELY}]", "yes"),
    "two falsehoods": (f"!Or [{NEVER}, {NEVER}]", "no"),
    "not a truth": (f"!Not [{SURELY}]", "no"),
    "not a doubt": (f"!Not [{MAYBE}]", "? the undefined condition Undefined"),
    "no truth at all": ("!Not [a]", "? a condition"),
    "itself": ("!Not [{Condition: C}]", "? the undefined condition C"),
}


@cases(("condition", "expected"), CONDITIONS)
def test_a_condition(condition, expected):
    assert evaluated("!If [C, 'yes', 'no']", condition) == expected


CASES = {
    "an input and a text": ("!If [C, 1, 360]", "!Equals [prod, !Ref P]", [("high", "P=prod")]),
    "an input and no text": ("!If [C, 1, 360]", "!Equals [!Ref P, '']", [("high", 'P=""')]),
    "two inputs": ("!If [C, 1, 360]", "!Equals [!Ref P, !Ref Q]", [("high", "P = Q")]),
    "a text with an input in it": ("!If [C, 1, 360]", "!Equals [!Sub 'a${P}', ab]", [("high", "a${P} = ab")]),
    "a function of an input, and no text": ("!If [C, 1, 360]", "!Equals [!Join ['', [!Base64 {Ref: P}, !Ref Q]], '']", [("high", 'text made from parameter P = ""')]),
    "the keys of a map": ("!FindInMap [Waits, !Ref P, v]", SURELY, [("high", "P=a")]),
    "the keys of a map with a default": ("!FindInMap [Waits, !Ref P, v, DefaultValue: 1]", SURELY, [("high", "P is not b")]),
    "every key of a map": ("!FindInMap [Short, !Ref P, v]", SURELY, [("high",)]),
    "both keys of a map": ("!FindInMap [Waits, !Ref P, !Ref Q]", SURELY, [("high", "P=a and Q=v")]),
}  # fmt: skip


@cases(("visibility", "condition", "expected"), CASES)
def test_the_cases_that_a_finding_holds_in(visibility, condition, expected):
    maps = "  Waits: {a: {v: 1, w: 360}, b: {v: 360}}\n  Short: {a: {v: 1}, b: {v: 2}}\n"
    text = f"{HEAD}{maps}Conditions: {{C: {condition}}}\nResources:\n{queue_yaml(visibility)}{poller_yaml()}"
    assert deployments_at_fault(linted({"t.yaml": text})) == expected
