"""Runs modules in the form of WASI's test suite, where NAME.json says how, and what to expect.

Usage: python3 tests/wasm/run_wasi_tests.py FOLDER... [--target TRIPLE] [--flags=-O0]
"""

import argparse
import concurrent.futures
import json
import pathlib
import shutil
import sys
import tempfile

import hosting


def failure_of(module, options):
    """What is wrong with the module's run, or None."""
    described = module.with_suffix(".json")
    plan = json.loads(described.read_text()) if described.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        grants = [word for name, value in plan.get("env", {}).items()
                  for word in ("--env", f"{name}={value}")]
        if "root" in plan:
            shutil.copytree(module.parent / plan["root"], f"{folder}/root", symlinks=True)
            grants += ["--dir", f"{folder}/root::/"]
        result = hosting.run(
            hosting.BUILD_DIR / "bin/ingot", "run", "--no-cache", module,
            "--target", options.target, *options.flags.split(), *grants,
            "--", *plan.get("args", []), input=b"", timeout=600)
    output = result.stdout.decode(errors="replace")
    if result.returncode == plan.get("exit_code", 0) and output == plan.get("stdout", output):
        return None
    return f"{module}: status {result.returncode}: {output}{result.stderr.decode(errors='replace')}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=pathlib.Path)
    hosting.add_flags(parser)
    options = parser.parse_args()
    modules = [module for folder in options.folders for module in sorted(folder.glob("*.wasm"))]
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        failures = list(filter(None, pool.map(lambda each: failure_of(each, options), modules)))
    print(*failures, f"{len(modules) - len(failures)} of {len(modules)} passed", sep="\n")
    return bool(failures) or not modules


if __name__ == "__main__":
    sys.exit(main())
