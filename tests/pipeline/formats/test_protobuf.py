"""The protobuf form, as a front end in another language builds it."""

import pathlib

import pytest
from google.protobuf import text_format

HERE = pathlib.Path(__file__).parent

# It leaves out every type that it may, and numbers its variables freely.
MODULE = """
format_version: 1
entry: "main"
types { sequence { fields { type { primitive: I8 } } } }
foreigns { name: "print" symbol: "ingot_print_bytes" params { type { defined: 0 } } }
functions {
  name: "main"
  signature { results { primitive: I32 } }
  blocks {
    instructions { op: "ccall" foreign: "print" operands { text: "hello" } }
    instructions { op: "call" function: "twice" operands { integer: 21 } edges { block: 1 } }
  }
  blocks { params { id: 40000 } instructions { op: "return" operands { variable: 40000 } } }
}
functions {
  name: "twice"
  signature { params { primitive: I32 } results { primitive: I32 } }
  blocks {
    params { id: 7 }
    instructions { op: "mul" result { id: 3 } operands { integer: 2 } operands { variable: 7 } }
    instructions { op: "return" operands { variable: 3 } }
  }
}
"""


@pytest.fixture
def write(rpc, tmp_path):
    def run(text):
        path = tmp_path / "in.ingpb"
        path.write_bytes(text_format.Parse(text, rpc.ir.Module()).SerializeToString())
        return path
    return run


@pytest.mark.parametrize("command", ["interp", "run"])
def test_a_module_with_inferred_types_runs(ingot, write, command):
    assert ingot(command, write(MODULE), status=42).stdout == "hello"


def test_every_construct_round_trips(ingot, tmp_path):
    ingot("opt", "--passes", "", HERE / "everything.ing", "-o", tmp_path / "out.ingpb")
    assert (ingot("opt", "--passes", "", tmp_path / "out.ingpb").stdout
            == (HERE / "everything.ing").read_text())


@pytest.mark.parametrize("right, wrong, message", [
    ("format_version: 1", "format_version: 2", "format version 2 is newer than 1"),
    ("format_version: 1", "", "format_version is missing"),
    ('entry: "main"', 'entry: "start"', 'no function is named "start"'),
    ("defined: 0", "defined: 9", "foreign print: type 9 is out of range"),
    ("type { primitive: I8 }", "type { defined: 0 }", "type 0: type 0 has no name"),
    ("type { primitive: I8 }", "type { primitive: 99 }", "type 0: a type is missing"),
    ("type { primitive: I8 }", "type { primitive: REF }", "type 0: `ref` exists only after"),
    ('name: "twice"', 'name: "main"', "function main: the name is defined twice"),
    ("block: 1", "block: 2", "function main, block 0, instruction 1: block 2 is out of range"),
    ("variable: 3", "variable: 4", "function twice, block 0, instruction 1: variable 4 is not"),
    ("result { id: 3 }", "result { id: 7 }", "instruction 0: variable 7 is defined twice"),
    ('"mul"', '"times"', 'function twice, block 0, instruction 0: unknown operation "times"'),
    ('"mul"', '"fmul"', "function twice, block 0, instruction 0: `fmul` needs a float"),
    ('"mul"', '"mul" field: 1', "mul does not take the immediate `field`"),
    ('"mul"', '"mul" position { file: 1 line: 1 }', "source file 1 is out of range"),
    ('"mul"', '"jump"', "jump is a terminator, so it must come last"),
    ('"return" operands { variable: 3 }', '"copy"', "the block has no terminator"),
    ("integer: 21", "integer: 4294967296", "instruction 1: this constant is no value of type i32"),
    ("integer: 21", "", "an operand is empty"),
    ("integer: 2 }", "variable: 3 }", "depends on itself"),
])
def test_an_error_names_its_place(ingot, write, right, wrong, message):
    assert right in MODULE
    error = ingot("opt", write(MODULE.replace(right, wrong)), status=1).stderr
    assert "in.ingpb: error: " in error and message in error


def test_a_file_that_is_cut_anywhere_is_refused(ingot, write):
    path = write(MODULE)
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        assert "truncated" in ingot("interp", path, status=1).stderr
