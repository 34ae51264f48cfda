#!/usr/bin/python3 -B
"""Shows the loads that unbox-free-vars saves in Scheme programs, and the CPU time.

Each program is compiled with the passes of -O2, and with the same but that one. Loads are the `get`
instructions in the functions that take captures, just before closures are converted. NAME.scm reads
NAME.input if there is one.
"""

import argparse
import json
import os
import pathlib
import re
import subprocess
import tempfile

from against_chez import run

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent
INGOT = pathlib.Path(os.environ.get("INGOT_BUILD_DIR", REPOSITORY / "build")) / "bin/ingot"


def output(*command: object) -> str:
    return subprocess.check_output([str(part) for part in command], text=True)


def study(program: pathlib.Path, standard: str, folder: pathlib.Path, runs: int) -> None:
    module, text = folder / "module.ingpb", folder / "text.ing"
    output(REPOSITORY / "examples/scheme/schemec", program, "--emit-ir", module)
    projections, loads = 0, []
    executables: list[str] = []
    for passes in standard.replace(",unbox-free-vars", ""), standard:
        executables.append(str(folder / f"variant-{len(executables)}"))
        output(INGOT, "build", module, "--passes", passes, "-o", executables[-1])
        report = json.loads(output(INGOT, "opt", module, "--json", "--no-cache", "--passes",
                                   passes.partition(",layout")[0], "-o", text))
        projections += sum(step["changes"].get("projections", 0) for step in report["passes"])
        bodies = re.findall(r"^func [^\n]*?\(%\S+ \S*captures.*?^}", text.read_text(),
                            re.MULTILINE | re.DOTALL)
        loads.append(sum(body.count("= get[") for body in bodies))
    input_path = program.with_suffix(".input")
    given = input_path.read_bytes() if input_path.exists() else b""
    rounds = [[run([path], program.parent, given)[0] for path in executables] for _ in range(runs)]
    before, after = (min(seconds[index] for seconds in rounds) for index in (0, 1))
    print(f"| {program.stem} | {projections} | {loads[0]} | {loads[1]} | {after / before:.2f} |",
          flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", type=pathlib.Path,
                        default=[REPOSITORY / "bench/scheme/streams.scm"])
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    standard = re.findall(r"^ +O2 +(\S+)", output(INGOT, "info"), re.MULTILINE)[0]
    print("| Program | Projections | Loads without | Loads with | Time with, over without |")
    print("|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as name:
        for program in arguments.programs:
            study(program.resolve(), standard, pathlib.Path(name), arguments.runs)


if __name__ == "__main__":
    main()
