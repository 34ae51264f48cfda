#!/usr/bin/python3
"""Shows how each pass's time and memory grow when its input grows tenfold. docs/passes.md gives the
method. The exit status is 1 if any ratio is past the limit."""

import argparse
import json
import pathlib
import subprocess
import sys
import tempfile
from collections.abc import Callable

from measure import measure

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent
GROWTH = 10
LIMIT = 15
# Below this, the clock's noise and the start of threads decide the ratio.
LEAST_SECONDS = 0.001

PRELUDE = """
type List = sum { Nil, Cons(i64, List) }
alias Pair = record(i64, i64)
foreign @work(i64)
import func @use(List) -> i64 raises ()
"""
HEAD = "export func @f(%x: i64, %list: List) -> i64 raises () {\n  local $last: i64\n"
TAIL = "overflow:\n  raise\n}\n"


def long_chain(size: int) -> str:
    """Diamonds one after another, each with a call, and then blocks that only jump."""
    links = "".join(f"""
link{i}(%a{i}: i64, %l{i}: List):
  %c{i} = copy %a{i}
  %far{i} = mul %x, {i}
  %t{i} = slt %c{i}, %far{i}
  if %t{i} then left{i} else right{i}
left{i}:
  %n{i}: List = new[Cons] %c{i}, %l{i}
  %r{i} = call @use(%n{i})
  local.set[$last] %r{i}
  jump link{i + 1}(%r{i}, %n{i})
right{i}:
  %g{i} = local.get[$last]
  sadd_checked %g{i}, 1 to link{i + 1}(%l{i}) else overflow""" for i in range(size))
    hops = "".join(f"hop{i}(%h{i}: i64):\n  jump hop{i + 1}(%h{i})\n" for i in range(size))
    return (f"{HEAD}  jump link0(%x, %list){links}\nlink{size}(%end: i64, %rest: List):\n"
            f"  jump hop0(%end)\n{hops}hop{size}(%result: i64):\n  return %result\n{TAIL}")


def wide_switch(size: int) -> str:
    """A switch whose every arm allocates, and sends a constant to a second switch."""
    def cases(prefix: str) -> str:
        return ", ".join(f"{3 * i}: {prefix}{i}" for i in range(size))
    arms = "".join(f"""
arm{i}:
  %n{i}: List = new[Cons] {i}, %list
  %r{i} = call @use(%n{i})
  local.set[$last] %r{i}
  jump second({3 * (size - 1 - i)})
other{i}:
  %g{i} = local.get[$last]
  %p{i}: Pair = new %g{i}, {i}
  jump done(%p{i})""" for i in range(size))
    return (f"{HEAD}  switch %x {{ {cases('arm')}, default: second(%x) }}\nsecond(%y: i64):\n"
            f"  switch %y {{ {cases('other')}, default: overflow }}{arms}\n"
            f"done(%pair: Pair):\n  %result = get[0] %pair\n  return %result\n{TAIL}")


def deep_nest(size: int) -> str:
    """Loops inside each other, each with an invariant, an allocation and its test at the end."""
    loops = "".join(f"""
head{i}(%l{i}: List):
  %k{i} = mul %x, {i}
  %n{i}: List = new[Cons] %k{i}, %l{i}
  jump head{i + 1}(%n{i})
latch{i}(%m{i}: List):
  %g{i} = local.get[$last]
  %s{i} = sadd_checked %g{i}, 1 else overflow
  local.set[$last] %s{i}
  %t{i} = slt %s{i}, %x
  if %t{i} then head{i}(%m{i}) else latch{i - 1 if i else '_end'}(%m{i})""" for i in range(size))
    return (f"{HEAD}  jump head0(%list){loops}\nhead{size}(%in: List):\n"
            f"  jump latch{size - 1}(%in)\nlatch_end(%out: List):\n  tail_call @use(%out)\n{TAIL}")


def many_functions(size: int) -> str:
    """A chain of functions that are called once, each of which also calls a small one."""
    functions = "".join(f"""
func @f{i}(%pair: Pair, %list: List) -> i64 raises () {{
  local $last: i64
  %a = get[0] %pair
  %b = call @small(%a)
  local.set[$last] %b
  switch %b {{ 0: done(0), default: more }}
more:
  %next: Pair = new %b, {i}
  %longer: List = new[Cons] %b, %list
  %c = call @f{i + 1}(%next, %longer)
  %g = local.get[$last]
  sadd_checked %c, %g to done else overflow
done(%result: i64):
  return %result
{TAIL}""" for i in range(size))
    return (f"func @small(%x: i64) -> i64 {{\n  ccall @work(%x)\n  return %x\n}}\n{functions}"
            f"func @f{size}(%pair: Pair, %list: List) -> i64 raises () {{\n"
            f"  tail_call @use(%list)\n}}\n"
            f"{HEAD}  %pair: Pair = new %x, %x\n  tail_call @f0(%pair, %list)\n}}\n")


SHAPES: dict[str, Callable[[int], str]] = {
    "chain": long_chain, "switch": wide_switch, "nest": deep_nest, "functions": many_functions}

# What must run before a pass that takes only this stage.
BEFORE = {"source": "", "first_order": "convert-closures,", "laid_out": "layout,",
          "checked": "layout,insert-heap-checks,", "rooted": "layout,insert-heap-checks,gc-roots,"}


def cost(ingot: pathlib.Path, program: pathlib.Path, passes: str, runs: int) -> tuple[float, int]:
    """The least CPU time of the last pass, and the least peak memory of the whole command."""
    report = program.with_suffix(".json")
    seconds, peaks = [], []
    for _ in range(runs):
        usage = measure([str(ingot), "opt", str(program), "--passes", passes, "--no-cache",
                         "--json"], program.parent, report, cpu_limit=120)
        if usage.status != 0:
            sys.exit(f"{passes} failed on {program.name}: {report.read_text()[:1000]}")
        runs_of_passes = json.loads(report.read_text())["passes"]
        seconds.append([run["cpu_seconds"] for run in runs_of_passes
                        if run["name"] == passes.split(",")[-1]][-1])
        peaks.append(usage.peak_bytes)
    return min(seconds), min(peaks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passes", nargs="*", help="the passes to measure (default: all)")
    parser.add_argument("--ingot", type=pathlib.Path, default=REPOSITORY / "build/bin/ingot")
    parser.add_argument("--size", type=int, default=2000, help="of the smaller input")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    ingot = options.ingot.resolve()
    table = json.loads(subprocess.check_output([ingot, "info", "--json"]))["passes"]

    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        (folder / "empty.ing").write_text(PRELUDE)
        idle_bytes = cost(ingot, folder / "empty.ing", "dce", options.runs)[1]
        for shape, write in SHAPES.items():
            (folder / f"{shape}-small.ing").write_text(PRELUDE + write(options.size))
            (folder / f"{shape}-large.ing").write_text(PRELUDE + write(options.size * GROWTH))
        print("Each cell: time ratio / memory ratio (milliseconds on the larger input)\n")
        print("| Pass | " + " | ".join(SHAPES) + " |\n" + "|---" * (len(SHAPES) + 1) + "|")
        for row in table:
            if options.passes and row["name"] not in options.passes:
                continue
            passes = BEFORE[row["takes"].split()[0]] + row["name"]
            cells = []
            for shape in SHAPES:
                small, large = (cost(ingot, folder / f"{shape}-{size}.ing", passes, options.runs)
                                for size in ("small", "large"))
                time = large[0] / max(small[0], LEAST_SECONDS)
                memory = (large[1] - idle_bytes) / (small[1] - idle_bytes)
                is_over = max(time, memory) > LIMIT
                failures += is_over
                cells.append(f"{time:.1f} / {memory:.1f} ({large[0] * 1000:.0f})"
                             + (" **over**" if is_over else ""))
            print(f"| `{row['name']}` | " + " | ".join(cells) + " |", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
