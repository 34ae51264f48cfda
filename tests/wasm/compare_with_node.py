"""Compares what the exports of random modules give, and how they trap, with Node.

Usage: python3 tests/wasm/compare_with_node.py [--count N] [--first SEED] [--keep FOLDER]
"""

import argparse
import collections
import concurrent.futures
import pathlib
import random
import re
import shutil
import sys
import tempfile

import hosting

BATCH = 50
TIMED_OUT = 124
# Beyond 3.0, or with results that differ between engines.
LEFT_OUT = ["threads", "shared-everything-threads", "custom-page-sizes", "wide-arithmetic",
            "relaxed-simd"]
SMITH = ["--ensure-termination", "--fuel=500", "--canonicalize-nans=true", "--max-imports=0",
         "--min-types=3", "--min-funcs=2", "--max-funcs=12", "--max-instructions=600",
         "--max-memories=2", "--max-memory32-bytes=1048576", "--max-memory64-bytes=1048576",
         "--memory-max-size-required=true", "--max-tables=3", "--max-table-elements=200",
         "--table-max-size-required=true", *(f"--{name}-enabled=false" for name in LEFT_OUT)]
INTEGERS = [0, 0, 1, 2, 7, 255, 65535, -1, 1 << 31, (1 << 31) - 1, 1 << 63]
ARGUMENTS = {"i": INTEGERS, "l": INTEGERS, "v": INTEGERS,
             "f": [0, 1 << 31, 0x3FC00000, 0xCF000000, 0x7F800000],
             "d": [0, 1 << 63, 0x3FF8 << 48, 0xC1E0 << 48, 0x7FF0 << 48]}
# Each of V8's messages, with the ones of Ingot that it stands for.
TRAPS = {"unreachable": "unreachable",
         "(divide|remainder) by zero": "divide by zero",
         "divide result unrepresentable": "integer overflow",
         "float unrepresentable": "integer overflow|invalid conversion",
         "memory access|data segment": "out of bounds memory",
         "table index|element segment": "out of bounds table|undefined element",
         "null function|signature mismatch": "uninitialized element|type mismatch|null function",
         "null": "null",
         "array element access": "out of bounds array",
         "illegal cast": "cast failure",
         "exception": "uncaught exception"}
# Ingot's limits are wider than these of Node.
LIMITS = re.compile("array is too large|call stack|[Oo]ut of memory")


def write_module(seed, path):
    dice = random.Random(seed)
    # Few exports often leave a module sealed, and without traps it runs for longer.
    flags = [dice.choice(["--export-everything=true", "--min-exports=2"]),
             f"--disallow-traps={dice.choice(['true', 'false'])}"]
    for feature in ("gc", "simd", "exceptions"):
        flags.append(f"--{feature}-enabled={dice.choice(['true', 'true', 'false'])}")
    # It gives up on some inputs.
    while hosting.run(hosting.TOOLS / "wasm-tools", "smith", *SMITH, *flags, "-o", path,
                      input=dice.randbytes(dice.choice([2000, 6000, 12000]))).returncode != 0:
        flags = flags[:1]


def calls_of(seed, listing):
    """The name, signature and arguments of each call: functions first, then what they changed."""
    dice = random.Random(seed)
    words = listing.split()[1:] if listing.startswith("ok") else []
    exports = [pair for pair in zip(words[::2], words[1::2]) if pair[1] != "t"]
    for name, signature in sorted(exports, key=lambda pair: ":" not in pair[1]):
        params = signature.rpartition(":")[0]
        yield name, signature, [
            "null" if letter == "r" else f"{dice.choice(ARGUMENTS[letter]) % (1 << 64):032x}"
            for letter in params]


def is_nan(letter, word):
    width, infinity = (32, 0x7F800000) if letter == "f" else (64, 0x7FF0 << 48)
    return letter in "fd" and int(word, 16) % (1 << width - 1) > infinity


def agree(signature, ours, nodes):
    if nodes.startswith("trap"):
        return ours.startswith("trap") and any(
            re.search(theirs, nodes) and re.search(own, ours) for theirs, own in TRAPS.items())
    outcome, *words = re.sub("record|array", "object", ours).split()
    if outcome != "ok":
        return False
    letters = re.split("[:=]", signature)[-1]
    return nodes.split()[1:] == [
        "nan" if is_nan(letter, word) else word for letter, word in zip(letters, words)]


def answers_of_node(steps, modules):
    """Where Node runs out of heap or of time, it starts again with the next module."""
    answers = []
    while rest := steps[len(answers):]:
        result = hosting.run("timeout", "20", hosting.TOOLS / "node", "--max-old-space-size=1000",
                             hosting.HERE / "driver.mjs", *modules,
                             input="\n".join(step[3] for step in rest).encode())
        answers += result.stdout.decode().splitlines()
        if result.returncode != 0:
            assert result.returncode == TIMED_OUT or b"out of memory" in result.stderr
            seed = steps[len(answers)][0]
            answers += ["trap out of memory" for step in steps[len(answers):] if step[0] == seed]
    return answers


def compare(seeds, host, folder):
    """Counts the answers, and gives a line for each module that differs."""
    modules = [folder / f"m{seed}.wasm" for seed in seeds]
    for seed, module in zip(seeds, modules):
        write_module(seed, module)
    compiled = host.compile(modules, folder)
    if compiled.returncode != 0:
        return {}, {seeds[0]: compiled.stderr.decode()}
    host.link([module.stem for module in modules], folder)
    listings = host.answers([f"exports {index}" for index in range(len(seeds))], folder)
    steps = []  # The seed, the signature, our command and Node's.
    for index, (seed, listing) in enumerate(zip(seeds, listings)):
        steps.append((seed, "", f"instantiate {index}", f"instantiate {index}"))
        for name, signature, arguments in calls_of(seed, listing):
            start = ["call", str(index), name]
            steps.append((seed, signature, " ".join([*start, *arguments]),
                          " ".join([*start, signature, *arguments])))
    asked, at_limits = [], set()
    for (seed, signature, command, _), answer in zip(steps, answers_of_node(steps, modules)):
        if LIMITS.search(answer):
            at_limits.add(seed)
        if answer != "skipped" and seed not in at_limits:
            asked.append((seed, signature, command, answer))
    counts, differences = collections.Counter(modules=len(seeds)), {}
    for (seed, signature, command, theirs), ours in zip(
            asked, host.answers([step[2] for step in asked], folder)):
        counts["traps" if theirs.startswith("trap") else "results"] += 1
        if not agree(signature, ours, theirs):
            differences.setdefault(seed, f"{command}: Ingot: {ours}; Node: {theirs}")
    return {**counts, "cut short by a limit of Node": len(at_limits)}, differences


def compare_batch(seeds, host, keep):
    with tempfile.TemporaryDirectory() as name:
        counts, differences = compare(seeds, host, pathlib.Path(name))
        for seed in differences if keep else []:
            shutil.copy(f"{name}/m{seed}.wasm", keep)
        return counts, differences


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder for the modules that differ")
    hosting.add_flags(parser)
    options = parser.parse_args()
    host = hosting.Host(options.target, options.flags.split())
    seeds = range(options.first, options.first + options.count)
    batches = [seeds[start:start + BATCH] for start in range(0, len(seeds), BATCH)]
    totals = collections.Counter(different=0)
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        for counts, differences in pool.map(
                lambda batch: compare_batch(batch, host, options.keep), batches):
            totals.update({**counts, "different": len(differences)})
            for seed, difference in differences.items():
                print(f"seed {seed}: {difference}", flush=True)
    print(", ".join(f"{count} {what}" for what, count in totals.items()))
    return totals["different"] > 0 or totals["results"] == 0


if __name__ == "__main__":
    sys.exit(main())
