"""The limits on one request, and the processes in which its compile runs."""

import os
import pathlib
import re
import signal
import subprocess

import grpc
import pytest
from service.support import (Client, error_of, is_running, large_program, only_job, program,
                             wait_until, write)

Code = grpc.StatusCode
MIB = 1 << 20


def wordy(megabytes):
    """A small program whose text takes this much when it is written out again."""
    name = "T" * (MIB // 16)
    values = "".join(f"  %v{index}: A = bogus\n" for index in range(16 * megabytes))
    return (f"type {name} = record(i64)\nalias A = {name}\n"
            f"export func @f() {{\n{values}  return\n}}\n")


AS_TEXT = {"passes": "", "emit": "EMIT_IR_TEXT"}
# Minutes of work, in little memory.
ENDLESS = {"text": program(functions=30_000), "passes": ",".join(["gvn"] * 1000),
           "emit": "EMIT_IR_TEXT"}


@pytest.mark.parametrize("flags, request_fields, words", [
    (["--memory-budget", "400M"], {"text": wordy(900), **AS_TEXT},
     r"memory limit of 300 MiB, in the pass 'write'"),
    (["--max-output-size", "8M"], {"text": wordy(16), **AS_TEXT},
     r"output limit of 8 MiB, in the pass 'write'"),
    (["--max-cpu-time", "1s"], ENDLESS, r"CPU time limit of 1s, in the pass '(parse|gvn)'"),
    (["--memory-budget", "400M"],
     {"name": "a.ll", "text": 'module asm ".data; .fill 900000000, 1, 1"'},
     r"memory limit of 300 MiB, in the pass 'codegen'"),
], ids=["memory", "output", "cpu", "llvm"])
def test_a_limit_is_named_final_and_remembered(rpc, start_daemon, flags, request_fields, words):
    daemon = start_daemon("--threads", 1, *flags)
    client = Client(rpc, daemon)
    error = error_of(client.compile, **request_fields)
    assert error.code() == Code.RESOURCE_EXHAUSTED and re.search(words, error.details())
    assert client.failure(error).retry_after_seconds == 0

    losses = daemon.metric("ingot_job_losses_total") + daemon.metric("ingot_worker_losses_total")
    assert error_of(client.compile, **request_fields).details() == error.details()
    assert losses == 1 == (daemon.metric("ingot_job_losses_total")
                           + daemon.metric("ingot_worker_losses_total"))
    assert client.compile(program()).artifacts
    assert daemon.peak_memory() < 100 * MIB
    daemon.wait_for_metric("ingot_memory_used_bytes", lambda used: used == 0)


def test_a_costly_request_reaches_one_replica(ingot, start_daemon, tmp_path):
    replicas = [start_daemon("--threads", 1, "--memory-budget", "300M") for _ in range(2)]
    result = ingot("opt", write(tmp_path / "a.ing", wordy(900)), "--passes", "", "--server",
                   ",".join(replica.address for replica in replicas), status=None)
    assert result.returncode != 0 and "memory limit" in result.stderr
    assert sum(replica.metric("ingot_requests_total") for replica in replicas) == 1


def test_compiles_that_do_not_fit_together_both_succeed(ingot, start_daemon, tmp_path):
    daemon = start_daemon("--threads", 2, "--memory-budget", "400M", "--memory-cache-size", 0)
    sources = [write(tmp_path / f"{size}.ing", wordy(size)) for size in (28, 29, 30)]
    clients = [ingot.start("opt", source, "--passes", "", "--no-cache", "--server", daemon.address,
                           "-o", source.with_suffix(".out")) for source in sources]
    assert [client.communicate()[1] for client in clients] == [""] * 3
    assert [source.with_suffix(".out").stat().st_size // MIB for source in sources] == [28, 29, 30]


def test_many_threads_do_not_push_a_compile_over_its_memory(rpc, start_daemon):
    client = Client(rpc, start_daemon("--threads", 24, "--memory-budget", "256M"))
    assert client.compile(program(functions=400)).functions.total > 400


def test_a_hang_up_kills_the_job_within_its_pass(rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    call = Client(rpc, daemon).start(**ENDLESS)
    job = only_job(daemon, "busy")
    call.cancel()
    wait_until(lambda: not is_running(job))
    assert daemon.metric("ingot_job_losses_total", cause="cancelled") == 1


def test_a_job_is_sandboxed_and_serves_one_request(rpc, start_daemon):
    daemon = start_daemon("--threads", 3, env={"SECRET": "secret"})
    wait_until(lambda: len(daemon.jobs()) == 3)
    before = daemon.jobs()

    def filters(task):
        return int(re.search(r"Seccomp_filters:\t(\d+)", (task / "status").read_text())[1])

    own = filters(pathlib.Path(f"/proc/{daemon.process.pid}"))
    job = pathlib.Path(f"/proc/{before[0]}")
    wait_until(lambda: [filters(task) for task in job.glob("task/*")] == [own + 1] * 3)
    assert os.getpriority(os.PRIO_PROCESS, before[0]) == min(19, os.nice(0) + 10)
    assert (job / "environ").read_bytes() == b""
    assert all(re.match("socket:|/memfd:", os.readlink(file)) for file in job.glob("fd/*"))
    Client(rpc, daemon).compile(program())
    wait_until(lambda: len(set(before) & set(daemon.jobs())) == 2)


def test_a_killed_job_may_be_tried_again_but_not_for_ever(rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    client, retry_advised = Client(rpc, daemon), []
    for _ in range(3):
        call = client.start(**ENDLESS)
        os.kill(only_job(daemon, "busy"), signal.SIGKILL)
        assert call.code() == Code.INTERNAL and "killed by signal 9" in call.details()
        retry_advised.append(client.failure(call.exception()).retry_after_seconds > 0)
    assert retry_advised == [True, True, False]


def test_long_compiles_of_one_tenant_do_not_keep_another_waiting(rpc, start_daemon, tmp_path):
    tokens = write(tmp_path / "tokens", "red tenant=red\nblue tenant=blue\n")
    daemon = start_daemon("--threads", 1, "--token-file", tokens)
    endless = Client(rpc, daemon, "red").start(**ENDLESS)
    only_job(daemon, "busy")
    assert Client(rpc, daemon, "blue").compile(program()).artifacts
    assert endless.cancel()


def test_a_limit_on_file_size_does_not_limit_a_compile(rpc, start_daemon):
    client = Client(rpc, start_daemon(prefix=["prlimit", "--fsize=100000"]))
    assert client.compile(large_program(MIB)[0]).artifacts[0].size > MIB


def test_too_little_address_space_is_refused_at_the_start(rpc, start_daemon, bin_dir, tmp_path):
    flags = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0", "--threads", "2"]
    refused = subprocess.run(
        ["prlimit", f"--as={600 * MIB}", bin_dir / "ingotd", "--cache-dir", tmp_path, *flags],
        capture_output=True, text=True, timeout=60)
    assert refused.returncode == 1 and "ulimit -v" in refused.stderr
    needed = float(re.search(r"may reserve ([\d.]+) GiB", refused.stderr)[1]) + 0.01
    client = Client(rpc, start_daemon(*flags, prefix=["prlimit", f"--as={int(needed * 2**30)}"]))
    calls = [client.start(program(number) + "// Padding.\n" * 100_000) for number in range(32)]
    assert all(call.result().artifacts for call in calls)
