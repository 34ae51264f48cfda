#!/usr/bin/python3 -B
"""Measures the collector's memory and pauses with much live data, beside MLton's.

Each program of the folder takes the mebibytes to keep as its argument. docs/performance.md has the
method. The exit status is 1 if a program fails, or gives another result than under MLton.
"""

import argparse
import dataclasses
import pathlib
import re
import shlex
import subprocess
import sys
import tempfile

from measure import Usage, measure

HERE = pathlib.Path(__file__).resolve().parent
MEBIBYTE = 2**20
CPU_LIMIT_SECONDS = 600


@dataclasses.dataclass
class Run:
    usage: Usage
    output: str

    def number(self, label: str) -> float:
        """From the collector's summary."""
        match = re.search(rf"^{label}: ([\d,.]+)", self.output, re.MULTILINE)
        if not match:
            sys.exit(f"a program did not report its {label}:\n{self.output}")
        return float(match[1].replace(",", ""))

    def result(self) -> str:
        return self.output.partition("\n")[0]


def best_run(command: list[str], folder: pathlib.Path, runs: int) -> Run:
    def once() -> Run:
        usage = measure(command, folder, folder / "output", CPU_LIMIT_SECONDS)
        output = (folder / "output").read_text(errors="replace")
        if usage.status != 0:
            sys.exit(f"{shlex.join(command)} ended with status {usage.status}:\n{output}")
        return Run(usage, output)

    return min((once() for _ in range(runs)), key=lambda run: run.usage.cpu_seconds)


def row(name: str, live: int, ours: Run, theirs: Run) -> str:
    cells = [name, f"{live / MEBIBYTE:.0f}", f"{ours.usage.peak_bytes / MEBIBYTE:.0f}",
             f"{ours.usage.peak_bytes / live:.2f}",
             f"{theirs.usage.peak_bytes / ours.usage.peak_bytes:.2f}",
             f"{ours.number('longest pause seconds') * 1000:.0f}",
             f"{theirs.number('max pause time'):.0f}",
             f"{theirs.usage.cpu_seconds / ours.usage.cpu_seconds:.2f}"]
    return "| " + " | ".join(cells) + " |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", nargs="?", type=pathlib.Path, default=HERE / "heap")
    add("--megabytes", type=int, nargs="+", default=[100, 1000], help="the sizes of the live data")
    add("--runs", type=int, default=2, help="take the fastest of so many")
    add("--confine", type=shlex.split, metavar="COMMAND",
        help="also run Ingot's program under this, such as "
             "'systemd-run --scope -qp MemoryMax=1500M'")
    add("--ingot", type=pathlib.Path, default=HERE.parent / "build/bin/ingot")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    print("| Program | Live MiB | Peak MiB | Peak / live | MLton's peak / Ingot's "
          "| Longest pause, ms | MLton's | Speed |\n|---" + "|---:" * 7 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        ingot, mlton = str(folder / "ingot"), str(folder / "mlton")
        for source in sorted(options.folder.resolve().glob("*.sml")):
            subprocess.run([options.ingot, "build", source, "-o", ingot], check=True)
            subprocess.run(["mlton", "-output", mlton, source], check=True)
            prefixes: dict[str, list[str]] = {source.stem: []}
            if options.confine:
                prefixes[f"{source.stem}, confined"] = options.confine
            for size in map(str, options.megabytes):
                theirs = best_run([mlton, "@MLton", "gc-summary", "--", size], folder, options.runs)
                for title, prefix in prefixes.items():
                    command = [*prefix, ingot, "@ingot", "gc-stats", "1", "--", size]
                    ours = best_run(command, folder, options.runs)
                    if ours.result() != theirs.result():
                        sys.exit(f"{title} gives {ours.result()}, and MLton {theirs.result()}")
                    print(row(title, int(size) * MEBIBYTE, ours, theirs), flush=True)


if __name__ == "__main__":
    main()
