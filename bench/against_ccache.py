#!/usr/bin/python3 -B
"""Runs a build's compiles with the compiler alone, ccache, sccache and ingot-cc.

The tools take turns on each file, so that all meet the same load. Times are wall times. Every
object is compared with the compiler's own.
"""

import argparse
import collections
import contextlib
import dataclasses
import json
import pathlib
import shlex
import shutil
import subprocess
import tempfile
import time

import daemons
from compiler_caches import Farm, Tool, print_ratios


@dataclasses.dataclass
class Compile:
    folder: pathlib.Path
    words: list[str]
    expected: bytes | None = None

    def run(self, tool: Tool) -> float:
        output = self.folder / self.words[self.words.index("-o") + 1]
        output.unlink(missing_ok=True)
        start = time.monotonic()
        subprocess.run([*tool.prefix, *self.words], cwd=self.folder, env=tool.environment,
                       check=True, stderr=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        self.expected = self.expected or output.read_bytes()
        if output.read_bytes() != self.expected:
            raise SystemExit(f"{tool.name} made another {output.name} than the compiler did")
        return seconds


def build(step: str, compiles: list[Compile], tools: list[Tool], rounds: int = 1) -> None:
    seconds: dict[str, float] = collections.defaultdict(float)
    for turn, each in enumerate(compiles * rounds):
        # Whoever goes first finds the caches of the CPU cold.
        first = turn % len(tools)
        for tool in tools[first:] + tools[:first]:
            seconds[tool.name] += each.run(tool) / rounds
    print_ratios(step, seconds)


def read_compiles(path: pathlib.Path) -> list[Compile]:
    return [Compile(pathlib.Path(entry["directory"]),
                    entry.get("arguments") or shlex.split(entry["command"]))
            for entry in json.loads(path.read_text(encoding="utf-8-sig"))]


def compiles_of_googletest(folder: pathlib.Path, command: list[str]) -> list[Compile]:
    tree = shutil.copytree("/usr/src/googletest/googletest", folder / "tree")
    return [Compile(tree, [*command, f"-I{tree}", f"-I{tree}/include", "-MD", "-MF",
                           f"{path.stem}.d", "-o", f"{path.stem}.o", "-c", str(path)])
            for path in sorted(tree.glob("src/*.cc")) if not path.stem.endswith("-all")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("commands", nargs="?", type=pathlib.Path,
        help="a compile_commands.json (default: the sources of GoogleTest)")
    add("--compiler", type=shlex.split, default="g++ -O2", help="and its flags, for GoogleTest")
    add("--rounds", type=int, default=10, help="of the build from the local tier")
    add("--round-trip", type=float, default=50, metavar="MS", help="to the remote stores")
    add("--bin", type=pathlib.Path, default=daemons.DEFAULT_BIN)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        compiles = (read_compiles(options.commands) if options.commands
                    else compiles_of_googletest(folder, options.compiler))
        farm = Farm(options.bin.resolve(), folder, stack)
        near = farm.machine(round_trip=0)
        # ccache distrusts a header that is younger than the compile's second.
        time.sleep(2)
        build("Cold", compiles, [Tool("the compiler", [], near[0].environment), *near])
        build("From the local tier", compiles, near, options.rounds)
        build(f"From {options.round_trip:.0f} ms away", compiles,
              farm.machine(options.round_trip / 1000))


if __name__ == "__main__":
    main()
