"""The log, the metrics, and the memory that they show."""

import json
import os
import subprocess

import pytest
from service.support import Client, error_of, large_program, log_events, program, wait_until, write


def test_each_request_is_one_log_line(rpc, start_daemon):
    daemon = start_daemon()
    client = Client(rpc, daemon, name="laptop")
    name = 'odd "name"\n{}.ing'
    request = client.request(program(), name=name, targets=[{"triple": "aarch64-linux-gnu"}])
    _, call = client.stub.Compile.with_call(request, metadata=client.metadata)
    client.stream(client.digest_request(program().encode()), [{"data": program().encode()}])
    client.send(request)
    error_of(client.compile, "func private_source")

    miss, streamed, hit, bad = log_events(daemon, "request")
    assert miss["id"] == dict(call.trailing_metadata())["ingot-request-id"]
    assert {"tenant": "default", "client": "laptop", "input": name, "target": "aarch64-linux-gnu",
            "cache": "miss", "status": "OK"}.items() <= miss.items()
    assert miss["compile_seconds"] > 0 and miss["queue_seconds"] >= 0
    assert (streamed["method"], streamed["cache"]) == ("CompileStream", "miss")
    assert (hit["cache"], hit["tier"], hit["compile_seconds"]) == ("hit", "memory", 0)
    assert bad["status"] == "INVALID_ARGUMENT" and "func private_source" not in daemon.log()


@pytest.mark.parametrize("read_at_last", [False, True])
def test_an_unread_log_holds_up_neither_calls_nor_the_exit(rpc, start_daemon, tmp_path,
                                                           read_at_last):
    os.mkfifo(tmp_path / "log")
    with open(os.open(tmp_path / "log", os.O_RDONLY | os.O_NONBLOCK)) as log:
        daemon = start_daemon(prefix=["sh", "-c", 'exec "$@" 2>"$0"', tmp_path / "log"])
        client = Client(rpc, daemon)
        for _ in range(500):
            client.info()
        # Protocol Buffers has its own words for a name that is not UTF-8.
        error_of(client.channel.unary_unary("/ingot.v1.Compiler/Compile"),
                 client.request("", name="??").SerializeToString().replace(b"??", b"\xff\xff"),
                 timeout=60)
        assert daemon.metric("ingot_log_lines_dropped_total") == 0
        daemon.process.terminate()
        if read_at_last:
            os.set_blocking(log.fileno(), True)
            lines = [json.loads(line) for line in log]
            assert [line.get("method") for line in lines].count("GetInfo") == 500
            assert lines[-1]["event"] == "stopped"
        assert daemon.process.wait(timeout=60) == 0


def test_pass_metrics_count_only_work_that_was_done(rpc, start_daemon):
    daemon = start_daemon()
    responses = [Client(rpc, daemon).compile(program()) for _ in range(3)]
    for name in ("parse", "layout", "llvm-codegen"):
        label = {"pass": name}
        assert daemon.metric("ingot_pass_duration_seconds_count", **label) == 1
        (report,) = [each for each in responses[0].passes if each.name == name]
        assert abs(daemon.metric("ingot_pass_duration_seconds_sum", **label)
                   - report.wall_seconds) < 1e-6
    assert daemon.metric("ingot_pass_changes_total") == sum(
        sum(each.changes.values()) for each in responses[0].passes)
    assert daemon.metric("ingot_cache_events_total", tier="memory", event="hit") == 2
    assert daemon.metric("ingot_requests_total", code="OK", cache="hit") == 2


def test_request_text_makes_no_series(rpc, daemon):
    def series_after(numbers):
        for number in numbers:
            client = Client(rpc, daemon, name=f"client-{number}")
            client.compile(program(number), name=f"file-{number}.ing")
            error_of(client.compile, "", passes=f"pass-{number}")
            error_of(client.compile, "", targets=[{"triple": f"target-{number}"}])
        return {line.rpartition(" ")[0] for line in daemon.http("/metrics").splitlines()}

    assert series_after(range(1, 3)) == series_after(range(3, 20))


def test_promtool_finds_no_fault(rpc, daemon, tool):
    Client(rpc, daemon).compile(program())
    result = subprocess.run([tool("promtool"), "check", "metrics"], input=daemon.http("/metrics"),
                            capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_an_idle_daemon_gives_back_the_memory_of_a_large_compile(ingot, start_daemon, tmp_path):
    daemon = start_daemon("--threads", 2, "--memory-cache-size", 0)
    source = write(tmp_path / "a.ing", large_program(24 << 20)[0])
    before = daemon.metric("process_resident_memory_bytes")
    ingot("compile", source, "--server", daemon.address, "-o", tmp_path / "a.o")
    growth = daemon.peak_memory() - before
    assert growth > 32 << 20
    # The allocator keeps from a tenth to a third, by which threads happened to do the work.
    wait_until(lambda: daemon.metric("process_resident_memory_bytes") - before < growth / 2)
