"""Runs scripts in the .wast format of WebAssembly's test suite, and counts their commands.

Usage: python3 tests/wasm/run_scripts.py FOLDER_OR_SCRIPT... [--target TRIPLE] [--flags=-O0]
"""

import argparse
import collections
import concurrent.futures
import json
import pathlib
import shutil
import sys
import tempfile

import hosting

WIDTHS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "f32": 32, "f64": 64}
QUIET_NANS = {"f32": 0x7FC00000, "f64": 0x7FF8000000000000}
# The starts of the driver's words for a value of each type that a script names.
REFERENCES = {"i31ref": ("i31",), "structref": ("record",), "arrayref": ("array",),
              "eqref": ("i31", "record", "array"), "funcref": ("record",), "exnref": ("record",),
              "anyref": ("i31", "record", "array", "host"),
              "externref": ("i31", "record", "array", "host")}
# Ingot's words, where the scripts have others.
MESSAGES = {"call stack exhausted": "stack overflow",
            "unknown import": "import",
            "indirect call": "indirect call type mismatch"}


def lanes_of(value):
    if value["type"] == "v128":
        return value["lane_type"], value["value"]
    return value["type"], [value["value"]]


def spell_argument(value):
    if value["type"] not in (*WIDTHS, "v128"):
        return "null" if value["value"] == "null" else f"host:{value['value']}"
    lane, texts = lanes_of(value)
    width = WIDTHS[lane]
    return f"{sum(int(text) % (1 << width) << width * n for n, text in enumerate(texts)):032x}"


def lane_matches(lane, text, bits):
    width = WIDTHS[lane]
    bits %= 1 << width
    if text == "nan:canonical":
        return bits % (1 << width - 1) == QUIET_NANS[lane]
    if text == "nan:arithmetic":
        return bits & QUIET_NANS[lane] == QUIET_NANS[lane]
    return bits == int(text) % (1 << width)


def matches(expected, word):
    kind = expected["type"]
    if kind == "either":
        return any(matches(choice, word) for choice in expected["values"])
    if kind in (*WIDTHS, "v128"):
        lane, texts = lanes_of(expected)
        return all(lane_matches(lane, text, int(word, 16) >> WIDTHS[lane] * n)
                   for n, text in enumerate(texts))
    if kind not in REFERENCES or expected.get("value") == "null":
        return word == "null"
    if "value" in expected and kind != "funcref":
        return word == f"host:{expected['value']}"
    return word.startswith(REFERENCES[kind])


def is_right(command, answer):
    """Whether the driver's answer is what a command asks for."""
    outcome, *words = answer.split()
    if command["type"] == "assert_return":
        return (outcome == "ok" and len(words) == len(command["expected"]) and
                all(map(matches, command["expected"], words)))
    if not command["type"].startswith("assert"):
        return outcome == "ok"
    # Some name the element that is missing.
    wanted = command.get("text", "uncaught exception").rstrip("0123456789 ")
    return outcome == "trap" and MESSAGES.get(wanted, wanted) in answer


class Script:
    def __init__(self, path, host, folder):
        self.path, self.host, self.folder = path, host, folder
        self.modules, self.instances, self.definitions = [], {}, {}
        self.steps = []  # A command of the script, if any, and the driver's.
        self.counts, self.failures = collections.Counter(), []

    def note(self, command, is_passed, detail):
        self.counts["passed" if is_passed else "failed"] += 1
        if not is_passed:
            self.failures.append(f"{self.path}:{command['line']}: {command['type']}: {detail}")

    def add_module(self, file):
        """A module exists once in a program, so each instance is a copy of its own."""
        self.modules.append(self.folder / f"m{len(self.modules)}.wasm")
        shutil.copy(self.folder / file, self.modules[-1])
        return len(self.modules) - 1

    def register(self, command, instance, name):
        self.steps.append((command, f"register {instance} {hosting.spell_name(name)}"))

    def plan(self, command):
        kind = command["type"]
        if command.get("module_type") == "text":
            if kind == "assert_malformed":
                self.counts["of the text format"] += 1
                return
            binary = command["filename"] + ".wasm"
            hosting.checked(hosting.TOOLS / "wasm-tools", "parse", command["filename"], "-o",
                            binary, cwd=self.folder)
            command["filename"] = binary
        if kind in ("assert_invalid", "assert_malformed"):
            result = self.host.compile([self.folder / command["filename"]], self.folder)
            self.note(command, result.returncode == 1 and b"at byte" in result.stderr,
                      f"{command['text']}, but: {result.stderr.decode()}")
        elif kind == "module_definition":
            self.definitions[command.get("name")] = self.definitions[None] = command["filename"]
            result = self.host.compile([self.folder / command["filename"]], self.folder)
            self.note(command, result.returncode == 0, result.stderr.decode())
        elif kind == "register":
            self.register(command, self.instances[command.get("name")], command["as"])
        elif action := command.get("action"):
            words = [hosting.spell_name(action["field"])]
            words += map(spell_argument, action.get("args", []))
            instance = self.instances[action.get("module")]
            self.steps.append((command, f"call {instance} {' '.join(words)}"))
        else:
            file = command.get("filename") or self.definitions[command.get("module")]
            module = self.add_module(file)
            if not kind.startswith("assert"):
                self.instances[command.get("name") or command.get("instance")] = module
                self.instances[None] = module
            self.steps.append((command, f"instantiate {module}"))

    def run(self):
        tool = hosting.TOOLS / "wasm-tools"
        hosting.checked(tool, "parse", hosting.HERE / "spectest.wat", "-o", self.folder / "s.wasm")
        self.register(None, self.add_module("s.wasm"), "spectest")
        listing = hosting.run(tool, "json-from-wast", self.path, "--wasm-dir", self.folder)
        if listing.returncode != 0:
            self.note({"line": 1, "type": "script"}, False, listing.stderr.decode())
            return self
        for command in json.loads(listing.stdout)["commands"]:
            self.plan(command)
        compiled = self.host.compile(self.modules, self.folder)
        if compiled.returncode == 0:
            self.host.link([module.stem for module in self.modules], self.folder)
            answers = self.host.answers([line for _, line in self.steps], self.folder)
        else:
            answers = [f"refused {compiled.stderr.decode()}"] * len(self.steps)
        for (command, _), answer in zip(self.steps, answers):
            if command:
                self.note(command, is_right(command, answer), answer)
        return self


def run_script(path, host):
    with tempfile.TemporaryDirectory() as folder:
        return Script(path, host, pathlib.Path(folder)).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="+", type=pathlib.Path)
    hosting.add_flags(parser)
    options = parser.parse_args()
    paths = [path for given in options.scripts
             for path in (sorted(given.glob("*.wast")) if given.is_dir() else [given])]
    host = hosting.Host(options.target, options.flags.split())
    counts = collections.Counter(passed=0, failed=0)
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        for script in pool.map(lambda path: run_script(path, host), paths):
            counts.update(script.counts)
            if script.failures:
                print(*script.failures[:5], f"{len(script.failures)} in all", sep="\n", flush=True)
    print(f"{len(paths)} scripts:", ", ".join(f"{n} {what}" for what, n in counts.items()))
    return counts["failed"] > 0 or counts["passed"] == 0


if __name__ == "__main__":
    sys.exit(main())
