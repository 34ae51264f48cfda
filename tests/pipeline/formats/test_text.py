"""The text form: what it accepts, what it prints, and where it puts the blame."""

import pathlib

import pytest

HERE = pathlib.Path(__file__).parent
EXAMPLES = sorted((HERE.parents[2] / "examples").glob("*.ing"))


@pytest.fixture
def convert(ingot, tmp_path):
    def run(text, passes="", **options):
        (tmp_path / "in.ing").write_bytes(text if isinstance(text, bytes) else text.encode())
        return ingot("opt", "--no-cache", "--passes", passes, "in.ing", cwd=tmp_path, **options)
    return run


def in_function(*lines):
    return "func @f(%x: i64) -> i64 {\n" + "".join(f"{line}\n" for line in lines) + "}\n"


def test_every_construct_is_printed_as_it_was_written(convert):
    text = (HERE / "everything.ing").read_text()
    assert convert(text).stdout == text


@pytest.mark.parametrize("passes", [
    "", "convert-closures", "layout", "layout,insert-heap-checks,gc-roots"])
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_every_stage_round_trips_through_both_forms(ingot, convert, tmp_path, example, passes):
    text = convert(example.read_text(), passes).stdout
    assert convert(text).stdout == text
    ingot("opt", "--passes", "", tmp_path / "in.ing", "-o", tmp_path / "out.ingpb")
    assert ingot("opt", "--passes", "", tmp_path / "out.ingpb").stdout == text


def test_line_endings_and_a_byte_order_mark_change_nothing(convert):
    text = (HERE / "everything.ing").read_text()
    assert convert("\ufeff" + text.replace("\n", "\r\n").rstrip()).stdout == text
    assert convert("// A comment ends too.\r" + text.replace("\n", "\r")).stdout == text
    wrong = in_function("  %y = add %x, // and?", "  return %y")
    assert (convert("\ufeff" + wrong.replace("\n", "\r\n").rstrip(), status=1).stderr
            == convert(wrong, status=1).stderr)


def test_shorthands_are_spelled_out(convert):
    assert convert("""
        func @f(%x: f32) { // Blocks and declarations come in any order.
          call @g(0xff,
                  "hi")
          jump second
        first: return
        second:
          fadd %x, 2
          call @stop()
        }
        import func @stop() -> never
        import func @g(%named: i8, Text) -> i64
        alias Text = seq(i8)
        """).stdout == """ingot 1

global @string.0: seq(i8) = "hi"

func @f(%x: f32) {
  %0 = call @g(-1, @string.0)
  jump second
first:
  return
second:
  %1 = fadd %x, 2.0
  call @stop()
  unreachable
}

import func @stop() -> never

import func @g(i8, seq(i8)) -> i64
"""


# Each text has a "¦" before the token that is to blame.
FAULTS = [
    ("ingot ¦2\nanything at all ~", "format version 2 is newer than 1"),
    ("¦function @f() {}", "expected a declaration, not 'function'"),
    ("func @f() ¦{\n  return\n", "this bracket is never closed"),
    (in_function("  %y = call @f¦(%x", "  return %y") + "type T = record()", "never closed"),
    ("global @g: seq(i8) = ¦\"abc\n", "does not end on its line"),
    ("global @g: seq(i8) = \"a¦\\q\"", "unknown escape"),
    ("global @g: i64 = 1 ¦; note", 'unexpected character ";"'),
    ("global @g: ¦Missing = 1", "unknown type Missing"),
    ("global @g: i8 = ¦256", "no value of type i8"),
    ("global @g: i8 = ¦-129", "no value of type i8"),
    ("global @g: i64 = ¦18446744073709551616", "more than 64 bits"),
    ("global @g: i64 = ¦1.5", "no value of type i64"),
    ("global @g: f32 = ¦1e39", "no value of type f32"),
    ("global @g: f64 = ¦1e999", "too large"),
    ("global @g: f64 = ¦nan(0x1)", "no value of type f64"),
    ("global @g: f64 = ¦1.2.3", "not a number"),
    ("global @g: any = ¦1", "wrap it with any.from"),
    ("global @g: i64 = 1\nfunc ¦@g() {\n return\n}", "@g is defined twice"),
    ("global ¦@\"\\xff\": i64 = 1", "a name is UTF-8"),
    ("¦global @a: i64 = @b\nglobal @b: i64 = @a", "cycle"),
    ("alias A = record(¦A)", "contains itself"),
    ("alias A = ¦sum { B }", "needs a name"),
    ("type ¦T = sum { A, A }", "variant A is defined twice"),
    ("type T = sum { A }\nglobal @g: T = new[¦B]", "T has no variant B"),
    ("entry ¦@main", "no function is named @main"),
    (in_function("  %y = ¦plus %x, 1"), "unknown operation plus"),
    (in_function("  return ¦%y"), "the variable %y is not defined"),
    (in_function("  ¦%x = add %x, 1", "  return %x"), "%x is defined twice"),
    (in_function("  jump ¦away"), "the label away is not defined"),
    (in_function("  %y = local.get[¦$l]", "  return %y"), "the local $l is not defined"),
    (in_function("  %y = add %x, 1", "¦next:", "  return %y"), "no terminator"),
    (in_function("  return %x", "  ¦return %x"), "a label must follow a terminator"),
    (in_function("  ¦%y = fadd %x, %x", "  return %y"), "needs a float"),
    (in_function("  ¦%y = trunc %x", "  return %x"), "stated type"),
    (in_function("  ¦%y: i32 = add %x, 1", "  return %x"), "has type i64, not i32"),
    (in_function("  ¦%y = add %y, 1", "  return %x"), "depends on itself"),
    (in_function("  ¦%y, %z = call @f(1)", "  return %y"), "gives is 1, not 2"),
    (in_function("  %y = ccall ¦@f(1)", "  return %y"), "it is a function"),
    (in_function("  ¦if %x then a else a", "a:", "  return 0"), "tests a bool"),
    (in_function("  ¦jump a(1, 2)", "a(%y: i64):", "  return 0"), "has 1 parameters"),
    (in_function("  jump a(1)", "a(%y: i64):", "  ¦switch %y { 1: a(2) }"), "needs a default"),
    (in_function("  switch %x { 0: a, default: b }", "a:", "  %y = neg %x", "  jump b", "b:",
                 "  ¦return %y"), "%y is not defined on every path"),
    ("source s\n" + in_function("  ¦leave[s]", "  return 0"), "has no `enter`"),
]


@pytest.mark.parametrize("marked, message", FAULTS, ids=[fault[1] for fault in FAULTS])
def test_an_error_points_at_its_cause(convert, marked, message):
    before, after = marked.split("¦")
    line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
    first, source, caret = convert(before + after, status=1).stderr.splitlines()
    assert first.startswith(f"in.ing:{line}:{column}: error: ") and message in first
    assert source == (before + after).splitlines()[line - 1]
    assert caret == " " * (column - 1) + "^"


@pytest.mark.parametrize("text", [
    "alias A = " + "record(" * 100000 + ")" * 100000,
    "alias A = " + "code() -> " * 100000 + "i64",
    "".join(f"alias A{n} = record(A{n + 1})\n" for n in range(1000)) + "alias A1000 = i64",
], ids=["brackets", "results", "aliases"])
def test_deep_nesting_is_refused(convert, text):
    assert "nest more than 200 deep" in convert(text, status=1).stderr


def test_types_that_share_parts_are_printed_in_linear_space(convert):
    chain = "".join(f"alias A{n + 1} = record(A{n}, A{n})\n" for n in range(30000))
    text = convert(f"alias A0 = i64\n{chain}global @g: A30000 = bogus").stdout
    assert len(text) < 2 * len(chain)
    assert convert(text).stdout == text


def test_long_and_wide_functions_need_no_stack(convert):
    count = 100000
    backwards = (f"b{n}:\n %v{n} = copy %v{n - 1}\n jump b{n + 1}" for n in range(count, 0, -1))
    text = convert(in_function(
        "%v0 = copy %x", "%list: seq(i8) = seq.of " + ", ".join(["1"] * count),
        "switch %x { " + "".join(f"{n}: b1, " for n in range(count)) + "default: b1 }",
        f"b{count + 1}:\n return %v{count}", *backwards)).stdout
    assert text.count(" = copy ") == count + 1
