"""The flags of pipelines reach the driver through a daemon. driver_test.cc has its own rules."""

import json
import re

import pytest

PROGRAM = """
func @flat() -> i64 {
  %three = add 1, 2
  return %three
}

entry @main
func @main() {
  %seven = add 3, 4
  jump next
next:
  %unused = call @flat()
  return
}
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "program.ing").write_text(PROGRAM)
    return tmp_path / "program.ing"


@pytest.fixture
def opt(ingot, daemon, program):
    return lambda *flags, **options: ingot("opt", program, "--server", daemon.address, *flags,
                                           **options)


@pytest.mark.parametrize("flags, message", [
    (["--passes", "shrink,gnv"], 'unknown pass "gnv"; did you mean "gvn"?'),
    (["--passes", "dce", "--dump-after", "shrnk"], 'did you mean "shrink"?'),
    (["--pipeline", "O4"], "unknown pipeline"),
])
def test_a_bad_pipeline_is_refused_before_the_input_is_read(opt, program, flags, message):
    program.write_text("not a program")
    assert message in opt(*flags, status=1).stderr


def test_a_pass_at_the_wrong_stage_for_the_input_is_refused_before_any_pass(opt, daemon):
    before = daemon.metric("ingot_pass_duration_seconds_count", **{"pass": "predict-branches"})
    error = opt("--passes", "predict-branches,gc-roots", status=1).stderr
    assert "pass gc-roots takes IR at stage checked, but would get stage source" in error
    assert daemon.metric("ingot_pass_duration_seconds_count",
                         **{"pass": "predict-branches"}) == before


def test_the_missing_lowering_follows_the_named_passes(ingot, daemon, program, tmp_path):
    reply = ingot.json("compile", program, "--server", daemon.address, "-o", tmp_path / "out.o",
                       "--passes", "dce,layout,gvn,insert-heap-checks(poll)")
    assert [run["name"] for run in reply["passes"]][1:9] == [
        "dce", "convert-closures", "build-ssa", "layout", "gvn", "insert-heap-checks", "gc-roots",
        "check-gc-invariants"]


def test_changes_are_counted_in_the_reply_and_the_metrics(opt, daemon):
    labels = {"pass": "shrink", "change": "merged-blocks"}
    before = daemon.metric("ingot_pass_changes_total", **labels)
    passes = json.loads(opt("--passes", "shrink,shrink", "--json", "--no-cache").stdout)["passes"]
    first, second = (run.get("changes", {}) for run in passes if run["name"] == "shrink")
    assert first == {"dead-bindings": 1, "folded": 1, "merged-blocks": 1}
    assert second == {}
    assert daemon.metric("ingot_pass_changes_total", **labels) == before + 1


def test_options_are_part_of_the_cache_key(opt):
    def cache(passes):
        return json.loads(opt("--passes", passes, "--json").stdout)["cache"]
    assert [cache("gvn"), cache("gvn(fold-globals=false)"), cache("gvn")] == ["miss", "miss", "hit"]


def test_min_blocks_spares_small_functions_but_not_from_lowering(opt, ingot, program):
    text = opt("--passes", "shrink", "--min-blocks", 2).stdout
    assert "add 1, 2" in text and "add 3, 4" not in text
    ingot("run", program, "--min-blocks", 100, "--verify-each")


def test_the_verbose_log_has_each_start_and_end(opt):
    log = opt("--passes", "sccp,dce", "--verbose").stderr
    assert re.fullmatch(r"sccp: start\nsccp: end after [\d.]+ ms, constants=2\n"
                        r"dce: start\ndce: end after [\d.]+ ms, no change\n", log)


def test_dumps_are_programs(opt, ingot, tmp_path):
    opt("--passes", "dce,shrink", "--dump-before", "shrink", "--dump-after", "all",
        "--dump-dir", tmp_path / "dumps")
    after_dce, after, before = sorted((tmp_path / "dumps").iterdir())
    assert [path.name.removeprefix("program.") for path in (after_dce, after, before)] == [
        "01-after-dce.ing", "02-after-shrink.ing", "02-before-shrink.ing"]
    assert after_dce.read_text() == before.read_text()
    assert ingot("opt", before, "--passes", "shrink").stdout == after.read_text()


def test_a_dump_can_show_one_function(opt):
    dump = opt("--passes", "shrink", "--dump-after", "shrink", "--function", "flat").stderr
    assert "return 3" in dump and "@main" not in dump
    error = opt("--dump-after", "all", "--function", "flap", status=1).stderr
    assert 'did you mean "flat"?' in error


def test_a_pass_can_print_a_table(opt):
    assert "main\t1\tnext\t1\n" in opt("--passes", "predict-branches(table)").stderr


def test_a_named_pipeline_of_the_daemon(ingot, start_daemon, program, tmp_path):
    (tmp_path / "config").write_text('pipelines { name: "fold" passes: "sccp" }')
    server = ["--server", start_daemon("--config", tmp_path / "config").address]
    assert (ingot("opt", program, "--pipeline", "fold", *server).stdout
            == ingot("opt", program, "--passes", "sccp").stdout)
    assert re.search(r"fold +sccp", ingot("info", *server).stdout)
