"""Follows docs/tutorial.md, with the code that it shows."""

import contextlib
import os
import re
import signal
import subprocess


def test_the_tutorial_gives_the_output_that_it_shows(ingot, repository, bin_dir, tmp_path):
    page = (repository / "docs/tutorial.md").read_text()

    def blocks(language):
        return "\n".join(re.findall(rf"^```{language}\n(.*?)^```$", page, re.DOTALL | re.MULTILINE))

    (tmp_path / "demo.tiny").write_text(blocks("text"))
    (tmp_path / "tiny.py").write_text(blocks("python"))
    environment = {**ingot.environment, "INGOT": str(repository), "INGOT_MAX_STACK": "1M",
                   "PATH": f"{bin_dir}:{os.environ['PATH']}", "no_grpc_proxy": "127.0.0.1"}
    with subprocess.Popen(["bash", "-ec", blocks("sh")], cwd=tmp_path, env=environment, text=True,
                          stdout=subprocess.PIPE, start_new_session=True) as shell:
        try:
            output = shell.communicate(timeout=600)[0]
        finally:
            # A step that fails leaves the daemon behind.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert (shell.returncode, output) == (0, blocks("console"))
    assert "closure @lambda" in ingot("opt", tmp_path / "demo.ingpb", "--passes", "").stdout
