"""`ingot purge`: on a folder, through daemons, and between replicas that share Redis."""

import os
import signal

import pytest
import stores
from service.support import Client, only_job, program, unused_address, wait_until, write

TOKENS = "ci tenant=a\nreader tenant=a source-keys=read\nrival tenant=b\nroot role=operator\n"


@pytest.fixture
def compile_(ingot, tmp_path):
    """Compiles the program of a number, and gives the report."""
    def run(number, *flags, token=""):
        source = write(tmp_path / f"{number}.ing", program(number))
        return ingot.json("compile", source, "-o", tmp_path / "o", *flags,
                          env={"INGOT_TOKEN": token})

    return run


@pytest.fixture
def redis(tmp_path):
    store = stores.Redis(tmp_path, stores.make_certificate(tmp_path / "store.pem"))
    store.start()
    yield store
    store.kill()


def test_a_folder_without_a_server(ingot, compile_, tmp_path):
    folder = ["--cache-dir", tmp_path / "cache"]
    assert "no cache" in ingot("purge", "--all", *folder).stdout
    key, _ = (compile_(number, *folder)["key"] for number in (1, 2))
    assert key in ingot("purge", "--key", key, *folder).stdout
    assert [compile_(number, *folder)["cache"] for number in (1, 1, 2)] == ["miss", "hit", "hit"]
    ingot("purge", "--all", *folder)
    assert list((tmp_path / "cache").glob("v1/??/*")) == []
    assert [compile_(2, *folder)["cache"] for _ in range(2)] == ["miss", "hit"]


@pytest.mark.parametrize("flags, words", [
    ([], "give --key KEY"), (["--key", ""], "64 hexadecimal"), (["--tenant", ""], "tenant's name"),
    (["--all", "--key", "0" * 64], "exclude each other")])
def test_wrong_usage(ingot, flags, words):
    assert words in ingot("purge", *flags, status=2).stderr


def test_who_may_purge(ingot, compile_, start_daemon, tmp_path):
    server = ["--server", start_daemon("--token-file", write(tmp_path / "tokens", TOKENS)).address]

    def results():
        return [compile_(1, *server, token=token)["cache"] for token in ("ci", "rival")]

    def purge(token, *flags, status=0):
        return ingot("purge", *flags, *server, env={"INGOT_TOKEN": token}, status=status)

    results()
    assert "role=operator" in purge("rival", "--tenant", "a", status=3).stderr
    assert "read-only" in purge("reader", "--all", status=3).stderr
    assert results() == ["hit", "hit"]
    purge("rival", "--all")
    assert results() == ["hit", "miss"]
    purge("root", "--tenant", "a", "--key", compile_(1, *server, token="ci")["key"])
    assert results() == ["miss", "hit"]


def test_a_compile_that_began_before_the_purge_is_not_stored(ingot, rpc, start_daemon):
    daemon = start_daemon("--threads", 1)
    client = Client(rpc, daemon)
    job = only_job(daemon, "idle")
    os.kill(job, signal.SIGSTOP)
    early = client.start(program())
    daemon.wait_for_metric("ingot_compiles_running", bool)
    ingot("purge", "--all", "--server", daemon.address)
    os.kill(job, signal.SIGCONT)
    assert early.result().artifacts
    is_hit = [client.compile(program()).cache == rpc.messages.CACHE_RESULT_HIT for _ in range(2)]
    assert is_hit == [False, True]


def test_each_server_of_a_list_is_told(ingot, compile_, start_daemon):
    addresses = [start_daemon().address for _ in range(2)]
    for address in addresses:
        compile_(1, "--server", address)
    down = unused_address()
    result = ingot("purge", "--all", "--server", f"{addresses[0]},{down},dns:///{addresses[1]}",
                   status=3)
    assert down in result.stderr and result.stdout.count("no shared store") == 2
    assert [compile_(1, "--server", address)["cache"] for address in addresses] == ["miss"] * 2


def test_replicas_follow_whether_they_run_or_not(ingot, compile_, start_daemon, redis):
    shared = ["--shared-cache", redis.url]
    told, running, stopped = (start_daemon(*shared) for _ in range(3))

    def result(daemon, number):
        return compile_(number, "--server", daemon.address, "--emit", "asm")

    keys = {result(daemon, 1)["key"] for daemon in (told, running, stopped)}
    assert stopped.stop() == 0
    assert "through redis" in ingot("purge", "--key", *keys, "--server", told.address).stdout
    restarted = start_daemon(*shared, "--cache-dir", stopped.cache_dir)
    assert result(restarted, 1)["cache"] == "miss"
    wait_until(lambda: result(running, 1).get("cache_tier") != "memory")


def test_a_store_that_is_down_gets_the_failed_purge_later(ingot, compile_, start_daemon, redis):
    told, other = (start_daemon("--shared-cache", redis.url) for _ in range(2))
    compile_(1, "--server", other.address)
    redis.kill()
    assert "the redis tier" in ingot("purge", "--all", "--server", told.address, status=3).stderr
    redis.start()
    wait_until(lambda: compile_(1, "--server", other.address)["cache"] == "miss")
