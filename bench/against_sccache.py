#!/usr/bin/python3 -B
"""Builds a Cargo project from a clean `target` with rustc alone, sccache and ingot-cc.

Times are wall times. Every library is compared with rustc's own.
"""

import argparse
import contextlib
import pathlib
import shlex
import shutil
import subprocess
import tempfile
import time

import daemons
from compiler_caches import Farm, Tool, print_ratios


class Project:
    def __init__(self, folder: pathlib.Path, target: pathlib.Path, flags: list[str]) -> None:
        self.folder, self.target, self.flags = folder, target, flags
        self.expected: dict[str, bytes] = {}

    def build(self, tool: Tool) -> float:
        shutil.rmtree(self.target, ignore_errors=True)
        environment = {**tool.environment, "CARGO_TARGET_DIR": str(self.target),
                       "RUSTC_WRAPPER": "".join(tool.prefix), "CARGO_INCREMENTAL": "0"}
        start = time.monotonic()
        subprocess.run(["cargo", "build", "--offline", "--quiet", *self.flags], cwd=self.folder,
                       env=environment, check=True, stderr=subprocess.DEVNULL)
        seconds = time.monotonic() - start
        libraries = {path.name: path.read_bytes() for path in self.target.glob("*/deps/*.rlib")}
        self.expected = self.expected or libraries
        if libraries != self.expected:
            raise SystemExit(f"{tool.name} made other libraries than rustc did")
        return seconds

    def compare(self, step: str, tools: list[Tool], runs: int = 1) -> None:
        rounds = [[self.build(tool) for tool in tools] for _ in range(runs)]
        print_ratios(step, {tool.name: min(own) for tool, own in zip(tools, zip(*rounds))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("project", type=pathlib.Path, help="a folder with a Cargo.toml, whose crates are at hand")
    add("--flags", type=shlex.split, default="--release", help="for cargo build")
    add("--round-trip", type=float, default=50, metavar="MS", help="to the remote stores")
    add("--bin", type=pathlib.Path, default=daemons.DEFAULT_BIN)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        project = Project(options.project, folder / "target", options.flags)
        farm = Farm(options.bin.resolve(), folder, stack)
        _, *near = farm.machine(round_trip=0)
        project.compare("Cold", [Tool("rustc", [], near[0].environment), *near])
        project.compare("From this machine", near, runs=2)
        project.compare(f"From {options.round_trip:.0f} ms away",
                        farm.machine(options.round_trip / 1000)[1:])


if __name__ == "__main__":
    main()
