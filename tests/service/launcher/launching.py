"""What the launcher's tests share."""

import json
import pathlib
import subprocess

CC, CXX = "clang-22", "clang++-22"
# The service cannot run their back ends, so the launcher watches them.
WATCHED = {"gcc": "g++", "clang-14": "clang++-14"}
OUTPUTS = (".o", ".dwo", ".d", ".gcno", ".su", ".rlib", ".rmeta")
SUBJECT = pathlib.Path(__file__).with_name("subject.cpp")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def outcome(report):
    """"source" or "bitcode" for the key that hit, "miss", or the reason for a local compile."""
    if report["local_fallback"]:
        return report["local_fallback"]
    return "source" if report["source_hit"] else "bitcode" if report["cache"] == "hit" else "miss"


def launch(ingot, folder, *command, **options):
    """The outcome of a command whose files are to stay."""
    return outcome(json.loads(ingot("cc", "--json", *command, cwd=folder, **options).stdout))


def take_outputs(folder):
    """Removes and returns what a compiler wrote."""
    outputs = {}
    for path in folder.rglob("*"):
        if path.suffix in OUTPUTS:
            outputs[path] = path.read_bytes()
            path.unlink()
    return outputs


def compare(ingot, server, folder, *command, env=None):
    """Runs a command with and without the launcher, checks that they agree in files, messages and
    exit status, and returns the launcher's outcome."""
    command = [str(word) for word in command]

    def run_alone():
        return subprocess.run(command, cwd=folder, capture_output=True, text=True,
                              env={**ingot.environment, **(env or {})}), take_outputs(folder)

    alone, expected = run_alone()
    assert alone.returncode != 0 or expected
    launched = ingot("cc", "--json", "--server", server, *command, cwd=folder, env=env,
                     status=alone.returncode)
    report, _, printed = launched.stdout.partition("\n")
    assert (printed, launched.stderr) == (alone.stdout, alone.stderr)
    actual = take_outputs(folder)
    assert actual.keys() == expected.keys()
    if differing := [path for path in expected if actual[path] != expected[path]]:
        # GCC puts a random number in the names of LTO's sections, so it differs from itself.
        _, again = run_alone()
        assert [path.name for path in differing if again[path] == expected[path]] == []
    return outcome(json.loads(report))
