"""Each operator and function of HCL has an exact result at its boundaries.

A row is `expression => result`. The result is JSON, or `error` where Terraform refuses the expression, or `unknown`
where the result depends on an input or on Terraform's version. HashiCorp's library checks the rows that are known.
"""

# A row of a table stays on one line.
# ruff: noqa: E501

import pytest

from infrawise_py.iac.terraform import values
from tests.test_hcl_differential import by_tfparse
from tests.test_hcl_evaluation import evaluated

VARIABLES = """
variable "open" {}
variable "pair" {
  type    = tuple([string, number])
  default = [1, "2"]
}
variable "nested" {
  type    = list(object({ size = optional(number, 5), tags = optional(set(string)), both = tuple([string, bool]) }))
  default = [{ both = [1, "true"] }, { size = "7", tags = ["b", "a", "b"], both = ["x", false] }]
}
variable "anything" {
  type    = map(any)
  default = { a = 1, b = "x" }
}
variable "no_list" {
  type    = list(string)
  default = null
}
variable "no_map" {
  type    = map(string)
  default = null
}
"""
TABLES = {
    "comparisons": """
        [1 < 2, 2 < 2, 3 < 2] => [true,false,false]
        [1 <= 2, 2 <= 2, 3 <= 2] => [true,true,false]
        [1 > 2, 2 > 2, 3 > 2] => [false,false,true]
        [1 >= 2, 2 >= 2, 3 >= 2] => [false,true,true]
        [0.5 <= 0.5, 0.5 >= 0.5, 0.5 < 0.5, "9" < "10"] => [true,true,false,true]
        [1 == 1, 1 == 2, 2 == 1, 1 != 1, 1 != 2, 1 == 1.0] => [true,false,false,false,true,true]
        ["a" == "a", "a" == "b", "b" == "a", "1" == 1, true == "true", true == 1] => [true,false,false,false,false,false]
        [null == null, null == 0, "" == null, var.no_list == null, [] == null] => [true,false,false,true,false]
        [[1] == [2], [1] == [1, 1], [1, 1] == [1], [[1]] == [1], [] == {}] => [false,false,false,false,false]
        [{ a = 1 } == { a = 2 }, { a = 1 } == { b = 1 }, { a = 1 } == { a = 1, b = 1 }] => [false,false,false]
        "a" < "b" => error
        true < 1 => error
        [1] == [1] => unknown
        var.open < 1 => unknown
        [var.open] == [1] => unknown
        toset([var.open, "a"]) == toset(["a"]) => unknown
    """,
    "arithmetic": """
        [7 + 2, 7 - 2, 7 * 2, 7 / 2, 7 % 2, -(7), - -7] => [9,5,14,3.5,1,-7,7]
        [-7 % 2, 7 % -2, 7.5 % 2, 6 % 3, 0 / 5] => [-1,1,1.5,0,0]
        [0 * -1, -1 * 0, 0 / -1, 1 - 1, -0 + -0, -0 + 0, -1 * -0] => [-0,-0,-0,0,-0,0,0]
        [1e3, 1.5e-2, 0.1 + 0.2, "1.50" + 0, 1e20] => [1000,0.015,0.3,1.5,100000000000000000000]
        [abs(-1.5), abs(0), abs(2), signum(-9), signum(0), signum(9)] => [1.5,0,2,-1,0,1]
        [ceil(1), ceil(1.01), ceil(-1.5), floor(1), floor(1.99), floor(-1.5)] => [1,2,-1,1,1,-2]
        [max(1), max(1, 3, 2), min(2, 1, 3), max("10", 9), sum([1]), sum([1, 2, 4.5])] => [1,3,1,10,1,7.5]
        [pow(2, 0), pow(2, -1), pow(-3, 3), pow(1, 100)] => [1,0.5,-27,1]
        [parseint("11", 2), parseint("-z", 36), parseint("+010", 10)] => [3,-35,10]
        parseint("0", 1) => error
        parseint("2", 2) => error
        parseint("0x1", 16) => error
        parseint(1, 10) => error
        parseint("1", 63) => error
        max() => error
        sum([]) => error
        true + 1 => error
        "x" + 1 => error
        parseint("1", 37) => unknown
        parseint("1", 62) => unknown
        pow(2, 0.5) => unknown
        pow(3, 40) => unknown
        pow(1, 101) => unknown
        pow(0, 1) => unknown
        signum(0.5) => unknown
        1 % 0 => unknown
        "Inf" + 1 => unknown
    """,
    "logic": """
        [true && true, true && false, false && true, false && false] => [true,false,false,false]
        [true || true, true || false, false || true, false || false] => [true,true,true,false]
        [!true, !false, !"true", !"0", "1" && "true"] => [false,true,false,true,true]
        [alltrue([]), alltrue([true, false]), alltrue([true, true]), alltrue([null])] => [true,false,true,false]
        [anytrue([]), anytrue([false, true]), anytrue([false, false])] => [false,true,false]
        [true ? 1 : 2, false ? 1 : 2, true ? 1 : "a", true ? 1 : "${2}x", true ? 1 : 1 + 1] => [1,2,"1","1",1]
        [true ? 1 : [][0], true ? null : 1, true ? [1] : ["a", "b"]] => [1,null,["1"]]
        [can(1), can([][0]), try([][0], 2), try(null, 2)] => [true,false,2,null]
        !1 => error
        "yes" ? 1 : 2 => error
        true && "x" => error
        try([][0], {}.a) => error
        var.open && true => unknown
        false || var.open => unknown
        !var.open => unknown
        null || false => unknown
        alltrue([true, var.open]) => unknown
        anytrue([false, var.open]) => unknown
    """,
    "indexes": """
        [["a", "b"][0], ["a", "b"][1], ["a", "b"]["1"], { "1" = "x" }[1]] => ["a","b","b","x"]
        [element(["a", "b"], 0), element(["a", "b"], 1), element(["a", "b"], 2)] => ["a","b","a"]
        [slice([1, 2], 0, 0), slice([1, 2], 0, 2), slice([1, 2], 2, 2), slice([1, 2], 1, 2)] => [[],[1,2],[],[2]]
        [index(["a", "b", "a"], "a"), index(["a", "b"], "b"), one([7]), one([]), one(toset([1, 1]))] => [0,1,7,null,1]
        [lookup({ a = null }, "a", 1), lookup({ a = 1 }, "a"), lookup(tomap({ a = "x" }), "b", 1)] => [null,1,"1"]
        [null[*], 1[*], tolist([{ a = 1 }])[*].a, toset([2, 1])[*]] => [[],[1],[1],[1,2]]
        ["a", "b"][-1] => error
        ["a", "b"][2] => error
        ["a", "b"][0.5] => error
        toset(["a"])[0] => error
        "ab"[0] => error
        var.no_list[*] => error
        element([], 0) => error
        element(toset(["a"]), 0) => error
        element(["a"], 0.5) => error
        slice([1, 2], -1, 1) => error
        slice([1, 2], 2, 1) => error
        slice([1, 2], 0, 3) => error
        index(["a"], "b") => error
        one([1, 2]) => error
        lookup({ a = 1 }, "b") => error
        lookup(["a"], 0, 1) => error
        element(["a", "b"], -1) => unknown
        ["a", "b"][var.open] => unknown
        var.open[*].a => unknown
    """,
    "collections": """
        [range(0), range(1), range(2, 2), range(-2), range(0, 4, 2), range(4, 0, -3)] => [[],[0],[],[0,-1],[0,2],[4,1]]
        length(range(1024)) => 1024
        [chunklist([1, 2, 3], 0), chunklist([1, 2], 1), chunklist([], 0)] => [[[1,2,3]],[[1],[2]],[]]
        [concat([], [1], ["a"]), concat(tolist([1]), tolist(["a"])), flatten([[], [[1]], 2])] => [[1,"a"],["1","a"],[1,2]]
        [coalesce(null, 0, 1), coalesce("", "a", "b"), coalescelist([], [1], [2]), compact([0, ""])] => [0,"a",[1],["0"]]
        [contains([], "a"), contains(["a"], "b"), contains([1], "1"), contains([1, 2], 2)] => [false,false,false,true]
        [sort([10, 9]), distinct([1, 1.0, 2]), reverse([1, 2, 3]), toset([10, 9, 10])] => [["10","9"],[1,2],[3,2,1],[9,10]]
        [toset([[2], [10]]), toset([{ a = true }, { a = false }])] => [[[10],[2]],[{"a":false},{"a":true}]]
        [merge(), merge({ a = 1 }, { a = 2 }), merge(var.no_map, { a = 1 })] => [{},{"a":2},{"a":1}]
        [keys({ b = 1, a = 2 }), values({ b = 1, a = 2 }), zipmap(["a", "a"], [1, 2])] => [["a","b"],[2,1],{"a":2}]
        [setunion([1], ["a"]), setintersection([1, 2], [2, 3], [2, 1]), setsubtract([1, 2], [2, 3])] => [["1","a"],[2],[1]]
        [setproduct([2, 1], ["a"]), setproduct([2, 1], toset(["a"]))] => [[[2,"a"],[1,"a"]],[[1,"a"],[2,"a"]]]
        [[for i, v in ["a", "b"] : i], [for v in { b = 1, a = 2 } : v], [for v in [1, 2] : v if v > 1]] => [[0,1],[2,1],[2]]
        [{ for v in [1, 2] : "k" => v... }, { for k, v in { a = "b" } : v => k }] => [{"k":[1,2]},{"b":"a"}]
        [tolist(null), tostring(null), tonumber("1e2"), tobool("false")] => [null,null,100,false]
        [var.pair, var.anything] => [["1",2],{"a":"1","b":"x"}]
        var.nested => [{"both":["1",true],"size":5,"tags":null},{"both":["x",false],"size":7,"tags":["a","b"]}]
        range(1025) => error
        range(0, 2, -1) => error
        chunklist([1], -1) => error
        concat(toset([1])) => error
        coalesce("", null) => error
        coalescelist([], []) => error
        keys([1]) => error
        zipmap(["a"], []) => error
        setproduct([1]) => error
        tomap([1]) => error
        { for v in [1, 2] : "k" => v } => error
        [for v in "ab" : v] => error
        range(0, 1, 0) => unknown
        tolist([1, true]) => unknown
        flatten([var.open]) => unknown
        zipmap([var.open], [1]) => unknown
        contains(["a"], var.open) => unknown
        contains([var.open], "a") => unknown
        max(var.open...) => unknown
        [for v in [1] : v if var.open] => unknown
        { (var.open) = 1 } => unknown
    """,
    "text": r"""
        [substr("abc", 0, 0), substr("abc", 0, 1), substr("abc", 1, -1), substr("abc", -1, 1)] => ["","a","bc","c"]
        [substr("abc", 3, 1), substr("abc", 1, 9), length(""), length("é日")] => ["","bc",0,2]
        [split("", "ab"), split(",", ""), join(",", []), join(",", ["a"], ["b"])] => [["a","b"],[""],"","a,b"]
        [indent(0, "a\nb"), indent(1, "a\nb"), chomp("a\r\n\n"), upper("é"), title("a-b c")] => ["a\nb","a\n b","a","É","A-B C"]
        [basename(""), basename("/"), basename("a/b/"), dirname("a"), dirname("/a"), dirname("a/b/")] => [".","/","b",".","/","a/b"]
        [replace("a/b", "/", "-"), replace("ab", "//", "-"), replace("a/a", "/a", "-")] => ["a-b","-a-b-","a-"]
        [replace("baac", "/a*/", "-"), replace("ab", "/(?P<x>a)/", "$x$$1$9"), replace("ab", "/a/", "$0$0")] => ["-b-c-","a$1b","aab"]
        [regex("(a)|(b)", "b"), regexall("(?P<x>a)", "aa"), regexall("x", "a")] => [[null,"b"],[{"x":"a"},{"x":"a"}],[]]
        [format("%3s|%-3s|%v", "a", "b", true), format("%x %X %o %+d", 255, 255, 8, 1)] => ["  a|b  |true","ff FF 10 +1"]
        [format("%f", 1), format("%.0f", 2.6), format("%05.1f", 1.26), format("%[2]s%[1]s%s", "a", "b")] => ["1.000000","3","001.3","bab"]
        [format("%v %v %v", 0, 999999, 0.5), formatlist("%s", "a"), formatlist("%s", [])] => ["0 999999 0.5",["a"],[]]
        format("%s") => error
        format("a", 1) => error
        format("%[0]s", 1) => error
        format("%d", 1.5) => error
        format("%", 1) => error
        formatlist("%s%s", [1], [1, 2]) => error
        regex("x", "a") => error
        regex("(", "a") => error
        regex("(?P<x>a)(b)", "ab") => error
        "a${[1]}" => error
        substr("abc", -1, 0) => unknown
        upper("ß") => unknown
        title("é") => unknown
        length("a\r\n") => unknown
        format("%v", 1000000) => unknown
        format("%v", [1]) => unknown
        format("%3v", 1) => unknown
        format("%#x", 1) => unknown
        format("%.1s", "ab") => unknown
        format("%f", 0) => unknown
        format("%.100f", 1) => unknown
        format(var.open, 1) => unknown
    """,
    "encodings": r"""
        [jsondecode("[1.50, null]"), jsonencode({ b = 1, a = "é" })] => [[1.5,null],"{\"a\":\"é\",\"b\":1}"]
        yamldecode("[yes, Off, ~, -1.5, '1', a.b, -]") => [true,false,null,-1.5,"1","a.b","-"]
        [csvdecode("a,b\n"), csvdecode("a\n1\n\n\"2,3\"")] => [[],[{"a":"1"},{"a":"2,3"}]]
        [base64decode("YQ\n=="), base64encode("é"), base64decode("")] => ["a","w6k=",""]
        jsondecode("NaN") => error
        jsondecode("{") => error
        yamldecode("[") => error
        csvdecode("a,a\n1,2") => error
        csvdecode("a,b\n1") => error
        base64decode("YQ") => error
        yamldecode("0x10") => unknown
        yamldecode("2020-01-02") => unknown
        yamldecode("") => unknown
        csvdecode("a\nb\"c") => unknown
        csvdecode("a\n\"b") => unknown
        jsondecode(var.open) => unknown
    """,
    "the order of sets": r"""
        toset([tomap({ b = 1 }), tomap({ a = 2 }), tomap({ a = 1, c = 1 })]) => [{"a":1,"c":1},{"a":2},{"b":1}]
        toset([["é"], ["z"], ["a"]]) => [["a"],["z"],["é"]]
        toset([[true], [false], [null]]) => [[false],[true],[null]]
        toset([tolist([1, 2]), tolist([1]), tolist([10])]) => [[10],[1,2],[1]]
        toset(["b", null, "a"]) => ["a","b",null]
        toset([2, null, 1]) => [1,2,null]
        [length(toset([0.5, 0.50, 1.5, 1.0, 1])), length(distinct([0.5, 1 / 2, 2.0, 2]))] => [3,2]
    """,
    "equality": """
        [0.1 == 0.1, 0.1 == 0.2, 1 / 3 == 1 / 3, 0.1 != 0.1] => [true,false,true,false]
        ["ab" == "${"a"}b", "a" == "b", "1" == 1, true == "true", null == null] => [true,false,false,false,true]
        [{ a = 1 } == { b = 1 }, { a = 1 } == { a = 2 }, [1] == [1, 2], [[1]] == [2]] => [false,false,false,false]
        { a = 1 } == { a = 1 } => unknown
        toset([var.open]) == toset([1]) => unknown
        [var.open] == [1] => unknown
    """,
    "mixed collections": """
        true ? toset(["b", "a"]) : [1] => ["a","b"]
        false ? toset([1]) : ["2"] => [2]
        true ? tolist([1]) : toset(["a"]) => [1]
        true ? tolist(["a"]) : toset([1]) => ["a"]
        true ? [1] : tolist(["a"]) => ["1"]
        setunion([1], ["a"]) => ["1","a"]
        setunion([[null]], [[1]]) => unknown
        [compact(["", "a", "${""}", null]), chunklist([], 0), chunklist([1, 2], 0)] => [["a"],[],[[1,2]]]
        [keys(tomap({ a = 1 })) == null, concat(keys({ a = 1 }), [1])] => [false,["a",1]]
        concat(keys(tomap({ a = 1 })), tolist([1])) => ["a","1"]
        merge(tomap({ a = 1 }), tomap({ b = "x" })) => {"a":1,"b":"x"}
        [lookup({ a = 1 }, "a"), lookup({ "1" = 2 }, 1, 0), lookup({ a = 1 }, "b", 3)] => [1,2,3]
        lookup({ a = 1 }, "b") => error
        lookup(var.open, "a", 1) => unknown
        lookup({ a = 1, b = 2 }, var.open, 3) => unknown
        base64decode("YQ=!=") => error
    """,
    "formats and patterns": r"""
        [format("%.10f", 0.5), format("%s", "a"), format("%2s|%-2s|", "a", "b")] => ["0.5000000000","a"," a|b |"]
        [regex("(?P<a>.)(?P<b>.)", "xy"), regex("(.)(.)", "xy"), regex(".", "xy")] => [{"a":"x","b":"y"},["x","y"],"x"]
        [-0.5 % 2, 5.5 % -2, -4 / 2, 0 / -2, -4 % 2] => [-0.5,1.5,-2,-0,0]
    """,
}
# An input takes part in these, and cannot change the result. HashiCorp's library leaves most of them unknown.
DESPITE_AN_INPUT = """
    [var.open || true, false && var.open, anytrue([var.open, true]), alltrue([var.open, false])] => [true,false,true,false]
    [[var.open] == [], [var.open, 1] == [1, 2], toset([var.open]) == toset([])] => [false,false,false]
    [{ "a${var.open}" = 1 } == {}, "a${var.open}" == null, var.open == var.open] => [false,false,true]
    [(var.open ? [1, 2] : [1, 3])[0], var.open ? toset([1]) : toset([1]), [4, 4][var.open]] => [1,[1],4]
    [(var.open ? { a = 1, b = 2 } : { a = 1, b = 3 }).a, (var.open ? tomap({ a = 1 }) : tomap({ a = 1 })).a] => [1,1]
    [[[1, 2], [1, 3], [1, 4]][var.open][0], var.open ? tolist([5]) : tolist([5]), [{ a = 6 }][var.open].a] => [1,[5],6]
    [toset([var.open]) == [], (true ? 1 : var.open) == 2, (true ? 1 : var.open) == [], (true ? 1 : var.open) == null] => [false,false,false,false]
    [lower(var.open) == lower(var.open), length(setunion([1]))] => [true,1]
    [length(var.open ? { a = 1 } : { a = 2 }), length(compact(["a${var.open}"])), list(1), map("a", 1)] => [1,1,[1],{"a":1}]
"""


def expected_results(table):
    return dict(row.strip().rsplit(" => ", 1) for row in table.strip().splitlines())


def encoded(expressions):
    return [f'try(jsonencode({expression}), "error")' for expression in expressions]


def our_results(expressions):
    results = evaluated(*encoded(expressions), head=VARIABLES)
    return {
        expression: "unknown" if values.is_unknown(result) else result
        for expression, result in zip(expressions, results, strict=True)
    }


@pytest.mark.parametrize("subject", TABLES)
def test_each_expression_has_its_exact_result(subject):
    expected = expected_results(TABLES[subject])
    assert our_results(expected) == expected


def test_an_input_that_cannot_change_a_result_leaves_it_known():
    expected = expected_results(DESPITE_AN_INPUT)
    results = evaluated(*(f"jsonencode({expression})" for expression in expected), head=VARIABLES)
    assert dict(zip(expected, results, strict=True)) == expected


def test_hashicorps_library_agrees_with_the_tables():
    rows = (row for table in TABLES.values() for row in expected_results(table).items())
    known = {expression: result for expression, result in rows if result != "unknown"}
    assert dict(zip(known, by_tfparse(encoded(known), VARIABLES), strict=True)) == known
