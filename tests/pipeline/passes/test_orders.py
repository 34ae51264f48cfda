"""No pass needs another before it, and none depends on the names or the order of declarations."""

import pathlib
import random
import re

import pytest

REPOSITORY = pathlib.Path(__file__).parents[3]
EXAMPLES = sorted(path.with_suffix(".ing") for path in (REPOSITORY / "examples").glob("*.expected")
                  if path.with_suffix(".ing").exists())


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_any_passes_keep_an_example_s_output(ingot, daemon, pass_lists, example):
    for passes in pass_lists:
        result = ingot("run", example, "-O0", "--passes", passes, "--verify-each",
                       "--server", daemon.address)
        assert result.stdout == example.with_suffix(".expected").read_text(), passes


def cycle_of_calls(generator, count):
    """Functions of many sizes that call each other at random, and pass pairs."""
    functions = []
    for index in range(count):
        calls = "".join(
            f"  %p{call}: record(i64, i64) = new %v{call}, %x\n"
            f"  %v{call + 1} = call @f{generator.randrange(max(0, index - 3), count)}(%p{call})\n"
            for call in range(generator.randrange(4)))
        functions.append(
            f"{'export ' * (index % 5 == 0)}func @f{index}(%pair: record(i64, i64)) -> i64 {{\n"
            f"  %x = get[{index % 2}] %pair\n  %v0 = mul %x, {index + 2}\n"
            f"  switch %x {{ 0: done(1), default: more }}\nmore:\n{calls}"
            f"  jump done(%v{calls.count('call')})\ndone(%result: i64):\n  return %result\n}}\n")
    return functions


@pytest.mark.parametrize("seed", range(5))
def test_renaming_and_reordering_change_no_function(ingot, pass_lists, tmp_path, seed):
    generator = random.Random(seed)
    functions = cycle_of_calls(generator, 40)

    def optimized(declarations, rename):
        def renamed(text):
            return re.sub(r"@f(\d+)", lambda name: f"@f{rename(int(name.group(1)))}", text)
        (tmp_path / "in.ing").write_text(renamed("".join(declarations)))
        text = ingot("opt", tmp_path / "in.ing", "--passes",
                     "inline(recursive=12,max-size=40)," + pass_lists[-1]).stdout
        return sorted(re.findall(r"func @.*?^}", renamed(text), re.DOTALL | re.MULTILINE))

    plain = optimized(functions, lambda number: number)
    assert len(plain) >= 8
    assert optimized(generator.sample(functions, 40), lambda number: 99 - number) == plain
