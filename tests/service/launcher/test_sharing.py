"""The local tier, the server behind it, and how a build names the launcher and its settings."""

import json
import os
import socket
import subprocess

import pytest
from launching import CC, compare, launch, write

from service.support import log_events, unused_address


@pytest.fixture(params=[CC, "gcc"])
def command(request, tmp_path):
    write(tmp_path, {"a.c": '#include "n.h"\nint n = N;', "n.h": "#define N 1"})
    return request.param, "-c", "a.c"


def test_a_remote_hit_makes_one_call_and_a_local_hit_none(ingot, start_daemon, machine, tmp_path,
                                                          command):
    daemon = start_daemon()

    def tier_and_calls(env):
        before = daemon.metric("ingot_requests_total")
        report = ingot.json("cc", "--server", daemon.address, *command, cwd=tmp_path, env=env)
        ingot("flush", "--server", daemon.address)
        return report.get("cache_tier"), daemon.metric("ingot_requests_total") - before

    first, second = machine(), machine()
    tier_and_calls(first)
    write(tmp_path, {"n.h": "#define N 2"})
    tier_and_calls(first)
    assert [tier_and_calls(second), tier_and_calls(second)] == [("server", 1), ("local", 0)]
    write(tmp_path, {"n.h": "#define N 1"})
    assert tier_and_calls(second) == ("server", 1)


def test_a_large_result_is_shared(ingot, server, machine, tmp_path):
    write(tmp_path, {"a.s": '.incbin "data"'})
    (tmp_path / "data").write_bytes(os.urandom(20 << 20))
    for expected in ("miss", "source"):
        assert compare(ingot, server, tmp_path, "gcc", "-c", "a.s", env=machine()) == expected
        ingot("flush", "--server", server)


def test_results_stay_within_a_tenant_and_need_a_writer(ingot, start_daemon, machine, tmp_path,
                                                        command):
    tokens = {name: name * 8 for name in ("reader", "writer", "other", "stranger")}
    write(tmp_path, {"tokens": f"""
        {tokens["reader"]} tenant=one source-keys=read
        {tokens["writer"]} tenant=one
        {tokens["other"]} tenant=two"""})
    address = start_daemon("--token-file", tmp_path / "tokens").address

    def outcome_for(who, **more):
        env = machine(INGOT_TOKEN=tokens[who], **more)
        result = compare(ingot, address, tmp_path, *command, env=env)
        flushed = ingot("flush", "--server", address, env=env, status=None)
        assert (flushed.returncode != 0) == (who == "stranger")
        return result

    # The service vouches for what its own back end has made.
    again = "bitcode" if command[0] == CC else "miss"
    assert [outcome_for("reader"), outcome_for("writer", INGOT_READ_ONLY="1")] == ["miss", again]
    assert [outcome_for(who) for who in ("writer", "reader", "other", "stranger")] == [
        again, "source", "miss", "server-denied"]


def test_a_purge_reaches_the_server_and_this_machine(ingot, server, machine, tmp_path, command):
    key = ingot.json("cc", "--server", server, *command, cwd=tmp_path)["key"]
    ingot("flush", "--server", server)
    ingot("purge", "--server", server, "--key", key)
    assert launch(ingot, tmp_path, "--server", server, "--read-only", *command) == "miss"
    ingot("purge", "--server", server, "--all")
    assert launch(ingot, tmp_path, "--server", server, *command, env=machine()) == "miss"


def test_a_server_that_is_down_leaves_the_local_tier(ingot, tmp_path, command):
    address = unused_address()
    assert [compare(ingot, address, tmp_path, *command) for _ in "12"] == [
        "server-unreachable", "source"]
    assert ingot("flush", "--server", address, status=3).stderr


def test_a_silent_server_is_waited_for_once(ingot, machine, tmp_path, command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = "127.0.0.1:%d" % listener.getsockname()[1]
        first, second = (ingot("cc", "--explain", "--server", address, *command, cwd=tmp_path,
                               env=machine()).stderr for _ in "12")
    assert "local: server-unreachable" in first and "did not answer a moment ago" in second


def test_wrong_settings_of_the_server(ingot, tmp_path, command):
    for flags, message in ((("--server", "nowhere"), "HOST:PORT"),
                           (("--server", unused_address(), "--tls-ca", "absent"), "absent")):
        assert message in ingot("cc", *flags, *command, cwd=tmp_path, status=2).stderr


def test_one_word_and_a_link_with_a_compilers_name(ingot, bin_dir, tmp_path, command):
    (tmp_path / "links").mkdir()
    link = tmp_path / "links" / command[0]
    link.symlink_to(bin_dir / "ingot-cc")
    env = {**ingot.environment, "PATH": f"{link.parent}:{os.environ['PATH']}"}
    subprocess.run(command, cwd=tmp_path, check=True)
    expected = (tmp_path / "a.o").read_bytes()
    for start in ([command[0]], [link], [bin_dir / "ingot-cc", command[0]]):
        (tmp_path / "a.o").unlink()
        subprocess.run([*start, *command[1:]], cwd=tmp_path, env=env, check=True)
        assert (tmp_path / "a.o").read_bytes() == expected
    subprocess.run([link, "-shared", "a.o"], cwd=tmp_path, env=env, check=True)
    stats = ingot.json("stats")
    assert (stats["misses"], stats["source_hits"], stats["local_fallbacks"]) == (1, 2, 1)
    alone = subprocess.run([link, "--version"], env={**env, "PATH": str(link.parent)},
                           capture_output=True, text=True)
    assert alone.returncode == 127 and "no other" in alone.stderr


def test_files_of_settings(ingot, bin_dir, start_daemon, tmp_path):
    daemon = start_daemon("--token-file", write(tmp_path, {"token": "t" * 32}) / "token")
    write(tmp_path, {
        "project/.ingot.conf":
            f"\ufeff# Ours.\r\nserver = {daemon.address}\r\ncache_dir = kept\r\n",
        "user/ingot/ingot.conf": "server = nowhere\ntoken_file = ../../token\n",
        "project/src/a.c": "int n;", "elsewhere/keep": ""})
    env = {**ingot.environment, "XDG_CONFIG_HOME": str(tmp_path / "user")}

    def compile_in(folder, **more):
        return subprocess.run([bin_dir / "ingot-cc", "gcc", "-c", tmp_path / "project/src/a.c"],
                              cwd=tmp_path / folder, env={**env, **more}, capture_output=True,
                              text=True)

    for folder, more in (("project/src", {}), ("elsewhere", {}),
                         ("project", {"INGOT_DISABLE": "1"})):
        assert compile_in(folder, **more).returncode == 0
    ingot("flush", cwd=tmp_path / "project", env=env)
    stats = json.loads(ingot("stats", "--json", cwd=tmp_path / "project", env=env).stdout)
    assert (stats["misses"], stats["local_fallbacks"]) == (2, 0)
    assert (tmp_path / "project/kept").is_dir() and log_events(daemon, "request")

    write(tmp_path, {"project/.ingot.conf": "\ncache_size = large\n"})
    refused = compile_in("project")
    assert refused.returncode == 2 and ".ingot.conf:2:14: error: expected a size" in refused.stderr
