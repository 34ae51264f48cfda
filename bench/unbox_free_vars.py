#!/usr/bin/python3 -B
"""Shows the loads that unbox-free-vars saves in a Scheme program, and the CPU time.

The program is compiled with the passes of -O2, and with the same but that one. Loads are the `get`
instructions in the functions that take captures, just before closures are converted.
"""

import argparse
import json
import os
import pathlib
import re
import subprocess
import tempfile

from measure import measure

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent
INGOT = pathlib.Path(os.environ.get("INGOT_BUILD_DIR", REPOSITORY / "build")) / "bin/ingot"


def output(*command: object) -> str:
    return subprocess.check_output([str(part) for part in command], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", nargs="?", default=REPOSITORY / "bench/scheme/streams.scm")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    standard = re.findall(r"^ +O2 +(\S+)", output(INGOT, "info"), re.MULTILINE)[0]
    variants = {"with": standard, "without": standard.replace(",unbox-free-vars", "")}
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        module = folder / "module.ingpb"
        output(REPOSITORY / "examples/scheme/schemec", arguments.program, "--emit-ir", module)
        for variant, passes in variants.items():
            output(INGOT, "build", module, "--passes", passes, "-o", folder / variant)
        runs = [[measure([str(folder / variant)], folder, folder / "output", 600)
                 for variant in variants] for _ in range(arguments.runs)]
        if any(usage.status != 0 for run in runs for usage in run):
            raise SystemExit("the program failed")
        print("| unbox-free-vars | Projections | Loads | CPU, s |\n|---|---|---|---|")
        for (variant, passes), usages in zip(variants.items(), zip(*runs)):
            report = json.loads(output(INGOT, "opt", module, "--json", "--no-cache", "--passes",
                                       passes.partition(",layout")[0], "-o", folder / "text.ing"))
            projections = sum(run["changes"].get("projections", 0) for run in report["passes"])
            bodies = re.findall(r"^func [^\n]*?\(%\S+ \S*captures.*?^}",
                                (folder / "text.ing").read_text(), re.MULTILINE | re.DOTALL)
            loads = sum(body.count("= get[") for body in bodies)
            seconds = min(usage.cpu_seconds for usage in usages)
            print(f"| {variant} | {projections} | {loads} | {seconds:.2f} |")


if __name__ == "__main__":
    main()
