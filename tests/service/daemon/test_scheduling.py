"""The queue, cancellation, lost workers and draining. Stopped workers hold a compile in place."""

import os
import shutil
import signal
import urllib.error

import grpc
import pytest
from service.support import (Client, error_of, frozen_workers, idle_workers, is_running,
                             large_program, log_events, program, wait_until, write)

Code = grpc.StatusCode


def equals(expected):
    return lambda value: value == expected


def test_equal_requests_compile_once(rpc, start_daemon):
    daemon = start_daemon("--threads", 2)
    client = Client(rpc, daemon)
    with frozen_workers(daemon):
        calls = [client.start(program(1)) for _ in range(8)]
        daemon.wait_for_metric("ingot_requests_in_flight", equals(8))
    responses = [call.result() for call in calls]
    assert sorted(map(client.cache_result, responses)) == ["hit"] * 7 + ["miss"]
    assert len({response.artifacts[0].content for response in responses}) == 1
    assert daemon.metric("ingot_pass_duration_seconds_count", **{"pass": "parse"}) == 1


@pytest.mark.parametrize("how", ["cancel", "deadline", "hang-up"])
def test_an_abandoned_compile_stops_and_caches_nothing(ingot, rpc, start_daemon, tmp_path, how):
    daemon = start_daemon("--threads", 1)
    client = Client(rpc, daemon)
    with frozen_workers(daemon) as workers:
        if how == "hang-up":
            call = ingot.start("run", write(tmp_path / "a.ing", program(1)),
                               "--server", daemon.address)
        else:
            call = client.start(program(1), timeout=1.5 if how == "deadline" else 120)
        daemon.wait_for_metric("ingot_workers", bool, state="busy")
        if how == "deadline":
            assert call.exception().code() == Code.DEADLINE_EXCEEDED
        else:
            call.kill() if how == "hang-up" else call.cancel()
        daemon.wait_for_metric("ingot_compiles_running", equals(0))
        assert not is_running(workers[0])
    daemon.wait_for_metric("ingot_requests_in_flight", equals(0))
    assert daemon.metric("ingot_cache_events_total", event="write") == 0
    assert client.cache_result(client.compile(program(1))) == "miss"


def test_a_compile_goes_on_while_another_client_waits(rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    client = Client(rpc, daemon)
    with frozen_workers(daemon):
        first = client.start(program(1))
        daemon.wait_for_metric("ingot_workers", bool, state="busy")
        second = client.start(program(1))
        # Its lookup has ended, so it has joined by the time that one more call has been served.
        daemon.wait_for_metric("ingot_cache_events_total", equals(2), tier="disk", kind="request")
        error_of(client.send, client.digest_request(b"another"))
        first.cancel()
        daemon.wait_for_metric("ingot_requests_in_flight", equals(1))
    assert second.result().artifacts
    assert daemon.metric("ingot_worker_losses_total") == 0


def test_a_cancelled_request_leaves_the_queue(rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    client = Client(rpc, daemon)
    with frozen_workers(daemon):
        running = client.start(program(1))
        daemon.wait_for_metric("ingot_compiles_running", bool)
        queued = client.start(program(2))
        daemon.wait_for_metric("ingot_queue_depth", equals(1))
        queued.cancel()
        daemon.wait_for_metric("ingot_queue_depth", equals(0))
    assert running.result().artifacts


def test_a_client_that_stops_reading_does_no_harm(rpc, daemon):
    client = Client(rpc, daemon)
    request = rpc.messages.CompileStreamRequest(request=client.request(large_program(8 << 20)[0]))
    call = client.stub.CompileStream(iter([request]))
    next(event for event in call if event.HasField("response"))
    client.channel.close()
    daemon.wait_for_metric("ingot_requests_in_flight", equals(0))
    assert Client(rpc, daemon).compile(program()).artifacts


def test_a_killed_worker_fails_only_its_own_request(rpc, start_daemon):
    daemon = start_daemon("--threads", 2)
    client = Client(rpc, daemon)
    with frozen_workers(daemon) as workers:
        # Assembly is one job, so each request holds exactly one worker.
        calls = [client.start(program(number), emit="EMIT_ASSEMBLY") for number in (1, 2)]
        daemon.wait_for_metric("ingot_workers", equals(2), state="busy")
        os.kill(workers[0], signal.SIGKILL)
        wait_until(lambda: any(call.done() for call in calls))
    errors = [call.exception() for call in calls if call.exception()]
    assert [error.code() for error in errors] == [Code.INTERNAL]
    assert "killed by signal 9" in errors[0].details()
    assert daemon.metric("ingot_worker_losses_total", cause="crash") == 1
    results = [client.compile(program(number), emit="EMIT_ASSEMBLY") for number in (1, 2)]
    assert sorted(map(client.cache_result, results)) == ["hit", "miss"]


@pytest.mark.parametrize("with_server", [False, True])
def test_a_worker_killed_while_idle_fails_nothing(rpc, start_daemon, with_server):
    daemon = start_daemon("--threads", 2)
    for pid in idle_workers(daemon) + (daemon.fork_servers() if with_server else []):
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid))
    assert Client(rpc, daemon).compile(program()).artifacts


def test_a_worker_serves_one_request_and_is_replaced_ahead_of_need(rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    seen, servers = idle_workers(daemon), daemon.fork_servers()
    for number in range(3):
        Client(rpc, daemon).compile(program(number, functions=20))
        seen += idle_workers(daemon)
    assert len(set(seen)) == len(seen) == daemon.metric("ingot_worker_starts_total") == 4
    assert daemon.fork_servers() == servers
    assert daemon.metric("ingot_worker_losses_total") == 0


def test_workers_die_with_the_daemon(start_daemon):
    daemon = start_daemon("--threads", 2)
    with frozen_workers(daemon) as workers:
        processes = workers + daemon.fork_servers()
        daemon.kill()
        wait_until(lambda: not any(map(is_running, processes)))


def test_a_hung_fork_server_is_replaced(rpc, start_daemon):
    daemon = start_daemon("--threads", 1, "--worker-timeout", "2s")
    idle_workers(daemon)
    (server,) = daemon.fork_servers()
    os.kill(server, signal.SIGSTOP)
    client = Client(rpc, daemon)
    assert client.compile(program(1)).artifacts
    wait_until(lambda: not is_running(server))
    assert client.compile(program(2)).artifacts


@pytest.mark.parametrize("flag, words", [("--worker-timeout", "worker passed its time limit of 2s"),
                                         ("--compile-timeout", "server's time limit of 2s")])
def test_a_hung_worker_is_killed(rpc, start_daemon, flag, words):
    daemon = start_daemon("--threads", 1, flag, "2s")
    client = Client(rpc, daemon)
    with frozen_workers(daemon):
        error = error_of(client.compile, program())
    assert error.code() == Code.DEADLINE_EXCEEDED and words in error.details()
    assert client.compile(program()).artifacts


def test_a_worker_that_eats_memory_fails_its_request(rpc, start_daemon):
    client = Client(rpc, start_daemon("--worker-memory", "64M"))
    error = error_of(client.compile, large_program(30 << 20)[0], generator="GENERATOR_LLVM")
    assert error.code() == Code.RESOURCE_EXHAUSTED and "memory limit of 64 MiB" in error.details()
    assert client.failure(error).retry_after_seconds == 0
    assert client.compile(program()).artifacts


def test_another_build_of_the_worker_gets_no_hit(rpc, start_daemon, bin_dir, tmp_path):
    for name in ("ingotd", "ingot-job", "ingot-worker", "ingot-clang-worker"):
        shutil.copy(bin_dir / name, tmp_path)
    flags = ["--threads", 1, "--cache-dir", tmp_path / "cache"]
    old = start_daemon(*flags, program=tmp_path / "ingotd")
    Client(rpc, old).compile(program())

    worker = (tmp_path / "ingot-worker").read_bytes()
    note = b"\x14\x00\x00\x00\x03\x00\x00\x00GNU\x00"
    at = worker.index(note) + len(note)
    (tmp_path / "ingot-worker").unlink()
    (tmp_path / "ingot-worker").write_bytes(worker[:at] + bytes(20) + worker[at + 20:])
    (tmp_path / "ingot-worker").chmod(0o755)
    new = Client(rpc, start_daemon(*flags, program=tmp_path / "ingotd"))
    assert new.cache_result(new.compile(program())) == "miss"

    # Nor may the old daemon store the new worker's code under its own keys.
    for pid in idle_workers(old) + old.fork_servers():
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid))
    assert "was replaced" in error_of(Client(rpc, old).compile, program(7)).details()


def test_a_full_queue_refuses_whoever_floods_it(rpc, start_daemon):
    daemon = start_daemon("--threads", 1, "--max-queue", 4)
    flooder, modest = Client(rpc, daemon, name="flooder"), Client(rpc, daemon, name="modest")
    flooder.compile(program(0))
    with frozen_workers(daemon):
        flood = [flooder.start(program(number)) for number in range(1, 6)]
        daemon.wait_for_metric("ingot_queue_depth", equals(4))
        error = error_of(flooder.compile, program(6))
        assert error.code() == Code.RESOURCE_EXHAUSTED
        assert flooder.failure(error).retry_after_seconds > 0
        assert flooder.cache_result(flooder.compile(program(0))) == "hit"
        one = modest.start(program(7))
        wait_until(lambda: any(call.done() for call in flood))
    assert one.result().artifacts
    assert [call.code() for call in flood].count(Code.RESOURCE_EXHAUSTED) == 1
    order = [line["client"] for line in log_events(daemon, "request") if line["cache"] == "miss"]
    assert order[1:].index("modest") <= 2 and len(order) == 6


def test_compiles_wait_for_memory(rpc, start_daemon):
    daemon = start_daemon("--threads", 2, "--memory-budget", "20M")
    client = Client(rpc, daemon)
    with frozen_workers(daemon):
        calls = [client.start(program(number)) for number in (1, 2)]
        daemon.wait_for_metric("ingot_queue_depth", equals(1))
        assert daemon.metric("ingot_compiles_running") == 1
    assert all(call.result().artifacts for call in calls)


def test_readiness_drops_first_and_running_compiles_finish(rpc, start_daemon):
    daemon = start_daemon("--threads", 1, "--drain-delay", "2s")
    client = Client(rpc, daemon)
    assert daemon.http("/readyz") == "ok\n" and client.health() == "SERVING"
    with frozen_workers(daemon):
        running = client.start(program())
        daemon.wait_for_metric("ingot_compiles_running", bool)
        daemon.process.send_signal(signal.SIGTERM)
        wait_until(lambda: log_events(daemon, "draining"))
        assert client.info().version
        assert client.health() == "NOT_SERVING" and daemon.http("/healthz") == "ok\n"
        with pytest.raises(urllib.error.HTTPError, match="503"):
            daemon.http("/readyz")
        wait_until(lambda: error_of(client.send, client.digest_request(b"x")).code()
                   == Code.UNAVAILABLE)
    assert running.result().artifacts and daemon.process.wait() == 0


def test_draining_has_a_time_limit(rpc, start_daemon):
    daemon = start_daemon("--threads", 1, "--drain-timeout", "100ms")
    with frozen_workers(daemon):
        running = Client(rpc, daemon).start(program())
        daemon.wait_for_metric("ingot_compiles_running", bool)
        assert daemon.stop() == 0
    assert running.code() in (Code.UNAVAILABLE, Code.CANCELLED)


def test_an_old_connection_is_closed_but_its_compile_finishes(rpc, start_daemon):
    daemon = start_daemon("--threads", 1, "--max-connection-age", "300ms")
    client = Client(rpc, daemon)
    states = []
    with frozen_workers(daemon):
        running = client.start(program())
        daemon.wait_for_metric("ingot_compiles_running", bool)
        # An idle channel connects again for its next call, and so can reach a new replica.
        client.channel.subscribe(states.append)
        wait_until(lambda: grpc.ChannelConnectivity.IDLE in states)
    assert running.result().artifacts and client.info().version
