"""The comparison with MLton builds both programs, and notices when they disagree."""

import json
import shutil
import subprocess
import sys
import xml.etree.ElementTree

import pytest

PROGRAM = """
datatype bool = () true | () false
val text_0: (word8) sequence = "hello"
val status_0: word32 = 0x0:w32
fun main_0 (): {returns = None, raises = None} = L_0 ()
  block L_0 ()
    val _: unit =
      prim CFunction {args = ((word8) sequence), convention = cdecl, inline = false, kind = Impure,
                      prototype = {args = (Objptr), res = None}, return = unit,
                      symbolScope = private, target = Stdio_printStdout} (text_0)
    val _: unit = prim MLton_halt (status_0)
    bug
main_0
"""


@pytest.fixture
def compare(ingot, mlton, repository, tmp_path):
    (tmp_path / "programs").mkdir()
    for name in ("a<b", "second"):
        (tmp_path / "programs" / f"{name}.ssa2").write_text(PROGRAM)

    def run(*flags, status=0):
        result = subprocess.run(
            ["/usr/bin/python3", "-B", repository / "bench/against_mlton.py", "programs",
             "--runs=1", "--ingot", ingot.path, "--work=work", "--json=out.json", "--svg=out.svg",
             *flags],
            cwd=tmp_path, env=ingot.environment, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return json.loads((tmp_path / "out.json").read_text())
    return run


def test_speed_is_compared_and_so_are_the_results(compare, tmp_path):
    results = compare("--apart=second", "--variant=plain=-O0")
    counted, apart = results["speeds"]
    assert counted["same"] and not counted["apart"] and apart["apart"]
    assert counted["tuned"]["seconds"] <= counted["default"]["seconds"]
    assert results["geometric_means"]["Against tuned"] == pytest.approx(
        counted["tuned"]["seconds"] / counted["ingot"]["seconds"])
    chart = list(xml.etree.ElementTree.parse(tmp_path / "out.svg").getroot().itertext())
    assert "a<b" in chart and "second" not in chart

    (tmp_path / "work/mlton/second").write_text("#!/bin/sh\necho other\n")
    assert not compare("--only=second", status=1)["speeds"][0]["same"]


def test_a_profile_comes_from_the_training_folder(compare, tmp_path):
    (tmp_path / "training").mkdir()
    (tmp_path / "training/second.ssa2").write_text(PROGRAM.replace("hello", "other"))
    (row,) = compare("--only=second", "--train=training")["speeds"]
    assert row["same"] and list(row["variants"]) == ["With a profile"]
    assert (tmp_path / "work/train/second.prof").read_text().startswith("ingot-edges 1")


def test_large_heaps_are_measured(ingot, mlton, repository, tmp_path):
    shutil.copy(repository / "bench/heap/forest.sml", tmp_path)
    table = subprocess.run(
        [repository / "bench/large_heaps.py", tmp_path, "--megabytes=20", "--runs=1",
         "--ingot", ingot.path], env=ingot.environment, capture_output=True, text=True, check=True)
    name, live, peak = table.stdout.splitlines()[2].strip("| ").split(" | ")[:3]
    assert name == "forest" and 20 == int(live) < int(peak)


def test_compile_time_is_compared(compare):
    (row,) = compare("--compile-time", "--only=second")["compiles"]
    assert row["ingot"]["seconds"] > 0 and row["mlton"]["seconds"] > 0


def test_a_program_that_does_not_build_is_reported(compare, tmp_path):
    (tmp_path / "programs/second.ssa2").write_text("nonsense")
    assert list(compare("--only=second", status=1)["failures"]) == ["second"]


def test_rebuilds_are_timed_for_the_edits_that_a_program_allows(
        repository, bin_dir, mlton, tmp_path):
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs/next.sml").write_text(
        "val _ = print (Int.toString (length (CommandLine.arguments ()) + 1))\n")
    output = subprocess.check_output(
        [sys.executable, "-B", repository / "bench/compile_speed.py", "programs", "--part=edits",
         "--bin", bin_dir, "--work=work"], cwd=tmp_path, text=True)
    rows = {cells[1]: cells[2:] for line in output.splitlines() if line.startswith("| next")
            for cells in [line.strip("| ").split(" | ")]}
    for kind in ("number", "function", "global", "datatype", "exception", "constructor"):
        reused, _, total = rows.pop(kind)[3].split()
        assert 0 < int(total) - int(reused) < int(total)
    assert list(rows.values()) == [["no such edit"]] * 4
