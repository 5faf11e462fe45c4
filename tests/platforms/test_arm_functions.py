"""Every function of ARM's expression language gives its exact value, or none that is known."""

import pytest

from infrawise_py.iac.choices import Choices
from infrawise_py.iac.declared import Value
from infrawise_py.iac.eval.budget import Budget, OverBudget
from infrawise_py.providers.azure.arm_syntax import MAX_DEPTH
from infrawise_py.providers.azure.expressions import Evaluator
from infrawise_py.providers.azure.template import unknown_parameter
from tests.platforms.code import UNREAD, arm, host, modelled, named, trigger

VALUES = {
    "'it''s'": "it's",
    "-12": "-12",
    "add(7, 3)": "10",
    "sub(7, 3)": "4",
    "mul(7, 3)": "21",
    "MUL(-7, 3)": "-21",
    "int('007')": "7",
    "int('18446744073709551615')": "18446744073709551615",
    "bool('False')": "false",
    "bool(0)": "false",
    "bool(1)": "true",
    "true()": "true",
    "false()": "false",
    "null()": None,
    "concat('a', 'b', 1)": "ab1",
    "concat(createArray(1), createArray(2, 3))": ["1", "2", "3"],
    "concat(createArray(1), 'ab')": ["1", "ab"],
    "format('{1}-{0}-{1:N0}', 'a', 'b')": "b-a-b",
    "toLower('aB')": "ab",
    "toUpper('aB')": "AB",
    "trim(' a b ')": "a b",
    "string('a')": "a",
    "string(createArray('a'))": '["a"]',
    "substring('abcde', 1, 2)": "bc",
    "substring('abcde', 2)": "cde",
    "substring('abcde', 2, 0)": "",
    "take('abcde', 2)": "ab",
    "take(createArray(1, 2, 3), 2)": ["1", "2"],
    "skip('abcde', 2)": "cde",
    "first('abc')": "a",
    "first(createArray(4, 5, 6))": "4",
    "first(createArray())": None,
    "last('abc')": "c",
    "last(createArray(4, 5, 6))": "6",
    "replace('a-b-c', '-', '+')": "a+b+c",
    "split('a,b', ',')": ["a", "b"],
    "join(createArray('a', 'b'), '-')": "a-b",
    "startsWith('Abc', 'aB')": "true",
    "startsWith('abc', 'c')": "false",
    "endsWith('abC', 'Bc')": "true",
    "endsWith('abc', 'a')": "false",
    "contains('abc', 'b')": "true",
    "contains('abc', 'B')": "false",
    "contains(createArray('ab'), 'a')": "false",
    "contains(createObject('Key', 1), 'kEY')": "true",
    "contains(createObject('key', 'a'), 'a')": "false",
    "length('abc')": "3",
    "length(createArray(1, 2))": "2",
    "empty('')": "true",
    "empty('a')": "false",
    "empty(createArray())": "true",
    "empty(createObject('a', 1))": "false",
    "empty(null())": "true",
    "range(3, 2)": ["3", "4"],
    "length(range(0, 10001))": "10000",
    "array('a')": ["a"],
    "array(createArray('a'))": ["a"],
    "createObject('a', 1, 'b', 2)": {"a": "1", "b": "2"},
    "union(createObject('a', 1, 'b', 2), createObject('b', 3))": {"a": "1", "b": "3"},
    "union(createArray(1), createArray(2))": ["1", "2"],
    "shallowMerge(createArray(createObject('a', 1), createObject('a', 2)))": {"a": "2"},
    "items(createObject('b', 1, 'a', 2))": [{"key": "a", "value": "2"}, {"key": "b", "value": "1"}],
    "json('{\"a\": [1]}')": {"a": ["1"]},
    "coalesce(null(), '', 'b')": "",
    "coalesce(null())": None,
    "tryGet(createObject('a', createArray(4, 5)), 'A', 1)": "5",
    "tryGet(createObject(), 'a')": None,
    "createArray(4, 5)[1]": "5",
    "createArray(4, 5)[2]": None,
    "createObject('a', createObject('b', 1)).a['b']": "1",
    "equals('a', 'a')": "true",
    "equals('a', 'A')": "false",
    "if(true(), 1, 2)": "1",
    "if(false(), 1, 2)": "2",
    # An unknown input does not matter to these.
    "if(input(), 3, 3)": "3",
    "equals(input(), input())": "true",
    "empty(concat('a', input()))": "false",
    "equals('', concat('a', input()))": "false",
    "length(createArray(input()))": "1",
    "first(concat('ab', input()))": "a",
    "createObject('a', input(), 'b', 2).b": "2",
    "union(createArray(2, 1, 2), createArray(3, 1))": ["2", "1", "3"],
    'length(union(json(\'[{"a": 1, "b": 2}]\'), json(\'[{"b": 2, "a": 1}]\')))': "1",
    'union(json(\'{"a": {"b": 1, "c": [1]}}\'), json(\'{"a": {"c": [2]}}\'))': {"a": {"b": "1", "c": ["2"]}},
    'union(json(\'{"a": 1, "b": {}}\'), json(\'{"a": {}, "b": 2}\'))': {"a": {}, "b": "2"},
    'shallowMerge(json(\'[{"a": {"b": 1}}, {"a": {"c": 2}}]\'))': {"a": {"c": "2"}},
    "equals(createArray(1), createArray(1))": "true",
    "equals(createArray(1), createArray(2))": "false",
    "equals(createArray(input()), createArray(input()))": "true",
    "equals(null(), 'a')": "false",
    "equals(null(), concat('a', input()))": "false",
    "createArray(4)['000000000']": "4",
    "createArray(4)['0000000000']": None,
}
NOT_KNOWN = [
    *("", "add(1,", "add(1, 2))", "add", "createArray(1)[0", "createArray(1).", "(1)", "1 2"),
    *("equals(createArray(input()), createArray(1))", "toLower(createArray())"),
    "union(createObject('a', input()), createObject('a', createObject('b', 1))).a.c",
    *("add(1)", "add('a', 1)", "int('18446744073709551616')", "createObject('a')", "format('{1}', 'a')", "json('{')"),
    *("if(true(), 1)", "uniqueString('a')", "ours.double(1)", "last('')"),
    *("add(input(), 1)", "toUpper(input())", "toLower(input())", "length(input())", "empty(input())"),
    *("if(input(), 1, 2)", "equals(input(), 'a')", "equals(input(), uniqueString('a'))", "contains(input(), 'a')"),
    *(
        "input().a",
        "createArray(1)[input()]",
        "union(createObject('a', 1), input())",
        "equals(concat('a', input()), 'b')",
    ),
]
FLAGS = {"true": "true()", "false": "false()", UNREAD: "input()"}


def evaluated(text, **assumed):
    evaluate = Evaluator({"input": lambda: unknown_parameter("input")}, Choices(assumed), Budget("main.json"))
    value = Value(evaluate(text))
    return UNREAD if value.gap else value.data


@pytest.mark.parametrize("expression", VALUES)
def test_a_function_s_value(expression):
    assert evaluated(f"[{expression}]") == VALUES[expression]


@pytest.mark.parametrize("expression", NOT_KNOWN)
def test_what_cannot_be_evaluated_is_not_known(expression):
    assert evaluated(f"[{expression}]") == UNREAD


@pytest.mark.parametrize(("text", "expected"), [("[[a]", "[a]"), ("[a", "[a"), ("a]", "a]"), ("", "")])
def test_text_that_is_no_expression(text, expected):
    assert evaluated(text) == expected


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("less", "true false false"),
        ("lessOrEquals", "true true false"),
        ("equals", "false true false"),
        ("greaterOrEquals", "false true true"),
        ("greater", "false false true"),
    ],
)
def test_a_comparison_below_at_and_above(function, expected):
    assert [evaluated(f"[{function}({number}, 10)]") for number in (9, 10, 11)] == expected.split()


def test_logic_has_three_values():
    def truth_table(function):
        return [[evaluated(f"[{function}({left}, {right})]") for right in FLAGS.values()] for left in FLAGS.values()]

    assert truth_table("and") == [["true", "false", UNREAD], ["false"] * 3, [UNREAD, "false", UNREAD]]
    assert truth_table("or") == [["true"] * 3, ["true", "false", UNREAD], ["true", UNREAD, UNREAD]]
    assert [evaluated(f"[not({flag})]") for flag in FLAGS.values()] == ["false", "true", UNREAD]


def test_an_assumed_input_decides_a_comparison():
    assert evaluated("[equals('dev', input())]", input="dev") == "true"
    assert evaluated("[equals(input(), 'dev')]", input="prod") == "false"


def queue(attempts, name="bus/jobs", **more):
    properties = {"maxDeliveryCount": attempts}
    return {"type": "Microsoft.ServiceBus/namespaces/queues", "name": name, "properties": properties} | more


def deployment(template, **properties):
    return {"type": "Microsoft.Resources/deployments", "name": "d", "properties": {"template": template} | properties}


def copied(count):
    return queue(
        "[copyIndex('Loop', 2)]", "[if(equals(copyIndex(), 0), 'bus/jobs', 'x')]", copy={"name": "loop", "count": count}
    )


INNER = {"expressionEvaluationOptions": {"scope": "Inner"}}
MODULE = {"parameters": {"n": {"defaultValue": 7}}, "resources": [queue("[parameters('n')]")]}
OUTER = {"parameters": {"n": {"defaultValue": 3}}}
FIRST_SIZE = {"parameters": {"n": {}}, "resources": [queue("[parameters('n')[1]]")]}
SIZES = {"copy": [{"name": "value", "count": 2, "input": "[copyIndex('value', 4)]"}]}
COUNTED = {"copy": [{"name": "value", "count": 2, "input": "[copyIndex(7)]"}]}
PASSES_SIX = "[createObject('n', createObject('value', 6))]"
OUTPUT = "[reference(resourceId('Microsoft.Resources/deployments', 'd')).outputs.n.value]"


def named_deployment(name, output):
    return deployment({"resources": [], "outputs": {"n": {"value": output}}}) | {"name": name}


LOOP = {"copy": [{"name": "sizes", "count": 3, "input": "[mul(copyIndex('sizes'), 4)]"}]}


@named(
    ("template", "expected"),
    {
        "one copy": (arm(copied(1)), 2),
        "no copies": (arm(copied(0)), UNREAD),
        "too many copies": (arm(copied(801)), UNREAD),
        "a loop of variables": (arm(queue("[variables('sizes')[2]]"), variables=LOOP), 8),
        "a missing variable": (arm(queue("[variables('sizes')]")), UNREAD),
        "a nullable parameter": (arm(queue("[parameters('n')]"), parameters={"n": {"nullable": True}}), 10),
        "an existing queue": (arm(queue(3, existing=True)), UNREAD),
        "a true condition": (arm(queue(3, condition=True)), 3),
        "a false condition": (arm(queue(3, condition=False)), UNREAD),
        "the outer scope": (arm(deployment(MODULE), **OUTER), 3),
        "the inner scope": (arm(deployment(MODULE, **INNER), **OUTER), 7),
        "language version 2": (arm(deployment(MODULE), languageVersion="2.0", **OUTER), 7),
        "a passed value": (arm(deployment(MODULE, parameters={"n": {"value": 4}}, **INNER)), 4),
        "a computed entry": (arm(deployment(MODULE, parameters={"n": "[createObject('value', 5)]"}, **INNER)), 5),
        "a vault's value": (arm(deployment(MODULE, parameters={"n": {"reference": {}}}, **INNER)), UNREAD),
        "the most copies": (arm(copied(800)), 2),
        "a copy after one that is off": (
            arm(queue("[copyIndex(3)]", copy={"count": 2}, condition="[equals(copyIndex(), 1)]")),
            4,
        ),
        "a loop in a property": (arm(deployment(FIRST_SIZE, parameters={"n": SIZES}, **INNER)), 5),
        "the same, within a resource's loop": (
            arm(deployment(FIRST_SIZE, parameters={"n": COUNTED}, **INNER) | {"copy": {"count": 1}}),
            7,
        ),
        "computed parameters": (arm(deployment(MODULE, parameters=PASSES_SIX, **INNER)), 6),
        "an output": (arm(named_deployment("c", 1), named_deployment("d", 2), queue(OUTPUT)), 2),
        "a linked template": (arm(deployment(None), queue(6)), 6),
    },
)
def test_a_template(template, expected):
    files = {"app/host.json": host(), "app/F/function.json": trigger(), "main.json": template}
    assert modelled(files, ["F attempts"]) == {"F attempts": expected}


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('{"value": 4}', 4),
        ('{"value": "${COUNT=6}"}', 6),
        ('{"value": "${COUNT}"}', UNREAD),
        ('{"value": "__COUNT__"}', UNREAD),
        ('{"reference": {"secretName": "n"}}', UNREAD),
        ("{}", 3),
    ],
)
def test_a_parameter_file(entry, expected):
    files = {"app/host.json": host(), "app/F/function.json": trigger()}
    files["main.json"] = arm(queue("[parameters('n')]"), **OUTER)
    files["main.parameters.json"] = f'{{"parameters": {{"N": {entry}}}}}'
    assert modelled(files, ["F attempts"]) == {"F attempts": expected}


def test_two_choices_on_one_input_are_not_taken_as_equal():
    assert evaluated("[equals(if(input(), 1, 2), if(input(), 2, 1))]") == UNREAD


@named(("opening", "closing"), {"calls": ("string(", ")"), "indexes": ("json('[0]')[", "]")})
def test_how_deeply_an_expression_may_nest(opening, closing):
    def nested(depth):
        return evaluated(f"[{opening * depth}0{closing * depth}]")

    assert (nested(MAX_DEPTH - 1), nested(MAX_DEPTH + 1)) == ("0", UNREAD)


@pytest.mark.parametrize(
    ("expression", "needs"),
    [
        ("createArray(1)[input()]", "parameter input"),
        ("union(createObject(), input())", "parameter input"),
        ("if(input(), 1, 2)", "parameter input"),
        ("uniqueString(input())", "parameter input"),
        ("uniqueString('a')", "uniqueString()"),
    ],
)
def test_an_unknown_value_names_what_it_waits_for(expression, needs):
    evaluate = Evaluator({"input": lambda: unknown_parameter("input")}, Choices({}), Budget("main.json"))
    assert Value(evaluate(f"[{expression}]")).gap.needs == needs


@pytest.mark.parametrize("call", ["range(0, 5000)", "string(large())", "large()[input()]"])
def test_a_call_pays_for_what_it_builds_or_reads(call):
    functions = {"large": lambda: ["a"] * 5000, "input": lambda: unknown_parameter("input")}
    evaluate = Evaluator(functions, Choices({}), Budget("main.json", 1000))
    assert evaluate("[length(large())]") == "5000"
    assert evaluate("[large()[0]]") == "a"
    with pytest.raises(OverBudget):
        evaluate(f"[{call}]")
