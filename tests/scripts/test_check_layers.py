"""scripts/check-layers passes the repository, and fails a copy with a fault planted in it."""

import shutil
import subprocess

import pytest


@pytest.fixture
def copy(repository, tmp_path):
    for folder in ("pipeline", "codegen", "runtime", "service", "protos", "docs"):
        shutil.copytree(repository / folder, tmp_path / folder)
    return tmp_path


@pytest.fixture
def faults(repository, copy):
    def check():
        result = subprocess.run([repository / "scripts/check-layers", copy],
                                capture_output=True, text=True)
        assert result.returncode == bool(result.stderr)
        return result.stderr.splitlines()
    return check


def test_the_repository_keeps_to_its_table(faults):
    assert faults() == []


@pytest.mark.parametrize("folder, include, refused", [
    ("pipeline/ir", '#include "service/cache/key.h"', "service/cache"),
    ("pipeline/support", '#  include <pipeline/ir/ids.h>', "pipeline/ir"),
    ("pipeline/analysis", '#include "../passes/pass.h"', "pipeline/passes"),
    ("pipeline/passes/scalar", '#include "pipeline/passes/calls/x.h"', "pipeline/passes/calls"),
    ("service/job", '#include "pipeline/../service/cache/key.h"', "service/cache"),
    ("service/job", "#include <grpcpp/grpcpp.h>", "gRPC"),
    ("codegen/worker", '#include "llvm/IR/Module.h"', "LLVM"),
    ("pipeline/ir", '#include "ingot/v1/ir.pb.h"', "protos"),
    ("runtime", '#include "runtime/profile/profiler.h"', "runtime/profile"),
    ("runtime/sml", '#include "runtime/internal.h"', "runtime"),
    ("runtime/gc", '#include "pipeline/support/check.h"', "pipeline/support"),
])
def test_a_wrong_include_is_named_with_its_line(copy, faults, folder, include, refused):
    (copy / folder / "planted.h").write_text(f"#include <vector>\r\n{include}\r\n")
    assert faults() == [
        f"{folder}/planted.h:2: {folder} may not use {refused}; see docs/architecture.md"]


def test_a_new_folder_needs_a_row(copy, faults):
    (copy / "codegen/new").mkdir()
    (copy / "codegen/new/a.cc").touch()
    assert faults() == ["codegen/new/a.cc: its folder has no row in docs/architecture.md"]


def test_a_crowded_folder_is_refused(copy, faults):
    for number in range(33):
        (copy / f"service/api/{number}.h").touch()
    [fault] = faults()
    assert fault.startswith("service/api: it has") and fault.endswith("may have 32")


@pytest.mark.parametrize("uses, message", [
    ("driver", "form a cycle"), ("profile", "'profile' names 2 folders"),
    ("nowhere", "'nowhere' names 0 folders")])
def test_a_bad_table_is_refused(copy, faults, uses, message):
    page = copy / "docs/architecture.md"
    page.write_text("\n".join(
        line[:-1] + f"{uses} |" if line.startswith("| `pipeline/ir/`") else line
        for line in page.read_text().splitlines()))
    [fault] = faults()
    assert message in fault
