"""`--profile edges` counts a program's branches, and `--use-profile` compiles by the counts."""

import pathlib
import subprocess

import pytest

PROGRAM = pathlib.Path(__file__).parent / "programs/counts.ing"


def run(program):
    result = subprocess.run([program], cwd=program.parent, capture_output=True, timeout=300)
    return result.returncode, result.stdout


@pytest.fixture(scope="module")
def trained(ingot, tmp_path_factory):
    """The profile, and what the run that wrote it gave."""
    folder = tmp_path_factory.mktemp("trained")
    ingot("build", PROGRAM, "--profile", "edges", "--verify-each", "-o", folder / "program")
    return folder / "ingot.prof", run(folder / "program")


def test_counts_are_exact_and_do_not_depend_on_the_level(ingot, trained, tmp_path):
    lines = [line.split() for line in trained[0].read_text().splitlines()]
    counts = [[line[0], *line[2:]] for line in lines]
    # fib(10) is entered 177 times, and 89 of those are base cases. The next function never runs.
    assert counts[1:4] == [["function", "177"], ["branch", "89", "88"], ["function", "0"]]
    ingot("build", PROGRAM, "--profile", "edges", "-O0", "-o", tmp_path / "program")
    run(tmp_path / "program")
    assert (tmp_path / "ingot.prof").read_text() == trained[0].read_text()


def test_a_steered_program_does_the_same(ingot, trained, tmp_path):
    ingot("build", PROGRAM, "-o", tmp_path / "plain")
    ingot("build", PROGRAM, "--use-profile", trained[0], "--verify-each", "-o", tmp_path / "fast")
    assert run(tmp_path / "plain") == run(tmp_path / "fast") == trained[1]


def test_the_counts_reach_the_ir_and_llvm_and_are_summed(ingot, daemon, trained, tmp_path):
    flags = ["--use-profile", trained[0], "--server", daemon.address]
    ingot("opt", PROGRAM, "--passes", "", *flags, *flags[:2], "-o", tmp_path / "twice.ingpb")
    text = ingot("opt", tmp_path / "twice.ingpb", "--passes", "").stdout
    assert "-> i64 runs 354" in text and "weight 179" in text
    ingot("compile", PROGRAM, "-O0", "--emit", "llvm", *flags, "-o", tmp_path / "out.ll")
    assert '"branch_weights", i32 90, i32 89' in (tmp_path / "out.ll").read_text()


def test_the_profiles_content_is_in_the_key(ingot, start_daemon, trained, tmp_path):
    address = start_daemon().address

    def cache(*flags):
        return ingot.json("compile", PROGRAM, "-o", tmp_path / "out.o", "--server", address,
                          *flags)["cache"]

    copy = tmp_path / "copy.prof"
    copy.write_text(trained[0].read_text())
    assert cache() == "miss"
    assert cache("--use-profile", trained[0]) != "hit"
    assert cache("--use-profile", copy) == "hit"
    copy.write_text(trained[0].read_text().replace(" 89 88", " 1 176"))
    assert cache("--use-profile", copy) != "hit"


def test_the_profile_of_another_program_only_warns(ingot, repository, trained):
    program = repository / "examples/sieve.ing"
    result = ingot("run", program, "--use-profile", trained[0])
    assert "warning: the profile knows less than half" in result.stderr
    assert result.stdout == ingot("run", program).stdout


def test_what_cannot_work_is_refused(ingot, trained, tmp_path):
    def refusal(source, *flags):
        return ingot("compile", source, "-o", tmp_path / "out.o", *flags, status=1).stderr

    (tmp_path / "cut.prof").write_text(trained[0].read_text()[:-4])
    assert "truncated" in refusal(PROGRAM, "--use-profile", tmp_path / "cut.prof")
    assert "missing.prof" in refusal(PROGRAM, "--use-profile", tmp_path / "missing.prof")
    assert "no stacks" in refusal(PROGRAM, "--profile", "edges", "--profile-stack")
    (tmp_path / "empty.ll").write_text("")
    assert "cannot steer LLVM" in refusal(tmp_path / "empty.ll", "--use-profile", trained[0])
    overwriting = ingot("build", PROGRAM, "--use-profile", trained[0], "-o", trained[0], status=2)
    assert "would overwrite" in overwriting.stderr
    report = ingot("prof", trained[0].parent / "program", trained[0], status=1)
    assert "--use-profile" in report.stderr
