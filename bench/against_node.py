#!/usr/bin/python3 -B
"""Compares WebAssembly programs compiled by Ingot with Node, Wasmer and native compilers.

The folder holds whole programs in OCaml, Kotlin or C, or WASI modules. Each is run in turns, and
its least CPU time counts. Node runs with each of its settings, and the fastest counts.
"""

import argparse
import collections
import dataclasses
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile

from measure import Usage, measure

HERE = pathlib.Path(__file__).resolve().parent
REPOSITORY = HERE.parent
INGOT = pathlib.Path(os.environ.get("INGOT_BUILD_DIR", REPOSITORY / "build")) / "bin/ingot"
YOUNG_HEAP = ["--min-semi-space-size=64", "--max-semi-space-size=64"]
NODE_SETTINGS: list[list[str]] = [[], YOUNG_HEAP, ["--no-liftoff"], [*YOUNG_HEAP, "--no-liftoff"]]
CPU_LIMIT_SECONDS = 300
MIB = 1 << 20


@dataclasses.dataclass
class Language:
    """Its commands take the source in place of IN and their output in place of OUT."""
    name: str
    tools: list[str]
    to_module: str = "cp IN OUT"
    to_native: str = ""


LANGUAGES = {
    ".ml": Language("OCaml", ["ocaml"], "wasm-ocaml IN OUT", "native-ocaml IN OUT"),
    ".kt": Language("Kotlin", ["kotlin"], "wasm-kotlin IN OUT"),
    ".c": Language("C", ["c", "wasmer"], "wasm-cc -O2 IN -o OUT", "clang-22 -O2 IN -o OUT -lm"),
    ".wasm": Language("Modules", []),
}


def build(command: str, source: pathlib.Path, output: pathlib.Path) -> str:
    if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
        places = {"IN": str(source), "OUT": str(output)}
        subprocess.run([places.get(word, word) for word in command.split()], check=True,
                       stdout=subprocess.DEVNULL)
    return str(output)


def commands_for(source: pathlib.Path, built: pathlib.Path,
                 flags: list[str]) -> dict[str, list[list[str]]]:
    """Builds a program, and gives each contestant's ways to run it."""
    language = LANGUAGES[source.suffix]
    module = build(language.to_module, source, built / f"{source.stem}.wasm")
    ours = str(built / f"{source.stem}.ingot")
    subprocess.run([str(INGOT), "build", module, "-o", ours, *flags], check=True)
    script = str(REPOSITORY / "tests/wasm/run_wasi.mjs")
    commands = {"Ingot": [[ours]],
                "Node": [["node", "--no-warnings", *own, script, module] for own in NODE_SETTINGS]}
    if language.to_native:
        commands["native"] = [[build(language.to_native, source, built / f"{source.stem}.native")]]
    if "wasmer" in language.tools:
        compiled = build("wasmer compile --quiet IN -o OUT", pathlib.Path(module),
                         built / f"{source.stem}.wasmu")
        commands["Wasmer"] = [["wasmer", "run", "--quiet", compiled]]
    return commands


def compare(commands: dict[str, list[list[str]]], built: pathlib.Path,
            runs: int) -> dict[str, Usage]:
    """The fastest run of each contestant."""
    usages = collections.defaultdict(list)
    outputs = set()
    for _ in range(runs):
        for name, ways in commands.items():
            for command in ways:
                usages[name].append(measure(command, built, built / "output", CPU_LIMIT_SECONDS))
                outputs.add((usages[name][-1].status, (built / "output").read_bytes()))
                if len(outputs) > 1:
                    raise SystemExit(f"the output of {' '.join(command)} differs from Ingot's")
    return {name: min(own, key=lambda usage: usage.cpu_seconds) for name, own in usages.items()}


def ratios_of(best: dict[str, Usage]) -> dict[str, float]:
    ours = best["Ingot"]
    ratios = {name: usage.cpu_seconds / ours.cpu_seconds for name, usage in best.items()}
    return {**ratios, "memory": ours.peak_bytes / best["Node"].peak_bytes}


def print_row(start: str, ratios: dict[str, float]) -> None:
    cells = (f"{ratios[name]:.2f}" if name in ratios else ""
             for name in ("Node", "Wasmer", "native", "memory"))
    print(f"| {start} | {' | '.join(cells)} |", flush=True)


def print_mean(name: str, rows: list[dict[str, float]]) -> None:
    shared = [key for key in rows[0] if all(key in row for row in rows)]
    print_row(f"{name}, geometric mean of {len(rows)} | |",
              {key: statistics.geometric_mean(row[key] for row in rows) for key in shared})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, nargs="?", default=HERE / "wasm")
    parser.add_argument("--only", metavar="NAME,...", help="run only these programs")
    parser.add_argument("--runs", type=int, default=3, help="of each program (default 3)")
    parser.add_argument("--built", type=pathlib.Path, help="a folder that keeps what is built")
    parser.add_argument("--flags", default="", help="for ingot build, such as '-O1'")
    arguments = parser.parse_args()
    sources = [path for suffix in LANGUAGES
               for path in sorted(arguments.folder.resolve().glob(f"*{suffix}"))
               if not arguments.only or path.stem in arguments.only.split(",")]
    if not sources or arguments.runs < 1:
        parser.error("there is nothing to run")
    tools = {tool for source in sources for tool in LANGUAGES[source.suffix].tools}
    installed = subprocess.check_output([REPOSITORY / "scripts/install-wasm-tools", "node", *tools])
    os.environ["PATH"] = f"{installed.decode().strip()}:{os.environ['PATH']}"

    print("| Program | Ingot, s | Ingot, MiB | Speed against Node | Against Wasmer | "
          "Against native | Memory against Node |\n|---|---|---|---|---|---|---|")
    rows = collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        built = (arguments.built or pathlib.Path(scratch)).resolve()
        built.mkdir(parents=True, exist_ok=True)
        for source in sources:
            commands = commands_for(source, built, arguments.flags.split())
            best = compare(commands, built, arguments.runs)
            ours = best["Ingot"]
            print_row(f"{source.name} | {ours.cpu_seconds:.2f} | {ours.peak_bytes / MIB:.0f}",
                      ratios_of(best))
            rows[LANGUAGES[source.suffix].name].append(ratios_of(best))
    for name, own in rows.items():
        print_mean(name, own)
    if rows.keys() >= {"OCaml", "Kotlin"}:
        print_mean("OCaml and Kotlin", rows["OCaml"] + rows["Kotlin"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
