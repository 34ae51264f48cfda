"""docs/ir.md says what the code does. With INGOT_UPDATE_EXPECTED=1 its table is rewritten."""

import os
import re
import subprocess


def test_the_table_of_operations_is_current(repository, build_dir):
    page = repository / "docs/ir.md"
    table = subprocess.check_output([build_dir / "tests/bin/operations-doc"], text=True)
    current, count = re.subn(r"\| Operation \|.*\n(\|.*\n)*", lambda _: table, page.read_text())
    assert count == 1
    if os.environ.get("INGOT_UPDATE_EXPECTED"):
        page.write_text(current)
    assert page.read_text() == current, "run this test with INGOT_UPDATE_EXPECTED=1"


def test_the_first_example_runs(ingot, repository, tmp_path):
    (tmp_path / "sum.ing").write_text((repository / "docs/ir.md").read_text().split("```")[1])
    assert ingot("run", tmp_path / "sum.ing").stdout == "42\n"
