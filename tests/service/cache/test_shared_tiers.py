"""The shared cache tiers, against real stores, and what happens when a store fails."""

import hashlib
import itertools
import os
import random
import re
import signal
import socket
import subprocess
import threading
import time

import pytest
import stores
from service.support import program, write
from stores import wait_until

KEYS = {"AWS_ACCESS_KEY_ID": stores.KEY_ID, "AWS_SECRET_ACCESS_KEY": stores.SECRET}
EVENTS = "ingot_cache_events_total"
NUMBERS = itertools.count()


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return stores.make_certificate(tmp_path_factory.mktemp("tls") / "store.pem")


@pytest.fixture(scope="module")
def running(tmp_path_factory, certificate, tool):
    """Gives the store of a kind, and starts it if no test has yet."""
    started = {}

    def get(kind):
        if kind not in started:
            extra = tool("weed") if kind is stores.Seaweed else certificate
            started[kind] = kind(tmp_path_factory.mktemp(kind.tier), extra)
            started[kind].start()
        return started[kind]

    yield get
    for store in started.values():
        store.kill()


@pytest.fixture(params=[stores.Redis, stores.Nginx, stores.Seaweed])
def store(request, running):
    return running(request.param)


@pytest.fixture
def stand_in():
    with stores.StandIn() as server:
        yield server
        server.shutdown()


@pytest.fixture
def cluster(tmp_path_factory, certificate):
    nodes = [stores.RedisNode(tmp_path_factory.mktemp("node"), certificate) for _ in range(2)]
    for node, slots in zip(nodes, [(0, 8191), (8192, 16383)]):
        node.start()
        node.ask("CLUSTER", "ADDSLOTSRANGE", *slots)
    try:
        nodes[0].ask("CLUSTER", "MEET", "127.0.0.1", nodes[1].port, nodes[1].bus_port)
        wait_until(lambda: all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in nodes))
        yield nodes
    finally:
        for node in nodes:
            node.kill()


@pytest.fixture
def replica(ingot, start_daemon, tmp_path):
    """Starts a daemon whose only cache is the shared one."""
    def start(*urls, env=KEYS, prefix=()):
        daemon = start_daemon("--memory-cache-size", "0", "--cache-size", "0", "--threads", "1",
                              *(word for url in urls for word in ("--shared-cache", url)),
                              env=env, prefix=prefix)

        def compile_(source):
            report = ingot.json("compile", "--server", daemon.address, source, "-o", tmp_path / "o")
            return report["cache"], (tmp_path / "o").read_bytes()

        daemon.compile = compile_
        daemon.events = lambda event: daemon.metric(EVENTS, event=event, kind="request")
        daemon.wait_for = lambda event, count=1: wait_until(lambda: daemon.events(event) >= count)
        return daemon

    return start


@pytest.fixture
def fresh(tmp_path):
    """Writes a program that no store has seen, with so many random bytes of data."""
    def make(size=8):
        number = next(NUMBERS)
        data = random.Random(number).randbytes(size).hex("\\")
        path = tmp_path / f"{number}.ll"
        path.write_text(f'@data = global [{size} x i8] c"\\{data}"')
        return path

    return make


def check_shared(replica, url, source, **options):
    writer, reader = replica(url, **options), replica(url, **options)
    result, content = writer.compile(source)
    assert result == "miss"
    writer.wait_for("write")
    assert reader.compile(source) == ("hit", content)
    return reader


@pytest.mark.parametrize("size", [8, 5 << 20])
def test_replicas_share_results(store, replica, fresh, size):
    reader = check_shared(replica, store.url, fresh(size))
    assert reader.metric(EVENTS, event="hit", tier=store.tier) == 1


def test_replicas_share_functions(store, replica, repository, tmp_path):
    writer, reader = replica(store.url), replica(store.url)
    writer.compile(repository / "examples/fib.ing")
    writer.wait_for("write")
    edited = tmp_path / "edited.ing"
    edited.write_text((repository / "examples/fib.ing").read_text().replace("25", "30"))
    assert reader.compile(edited)[0] == "partial"


def test_launchers_share_source_records(ingot, running, replica, tmp_path):
    url = running(stores.Redis).url
    (tmp_path / "a.c").write_text("int shared;")
    for daemon, expected in ((replica(url), False), (replica(url), True)):
        where = ("--server", daemon.address, "--cache-dir", tmp_path / str(expected))
        report = ingot.json("cc", *where, "clang-22", "-c", "a.c", cwd=tmp_path)
        assert report["source_hit"] == expected
        ingot("flush", *where)
        assert daemon.stop() == 0


@pytest.mark.parametrize("damage", [lambda entry: entry[:len(entry) // 2],
                                    lambda entry: entry[:-9] + bytes([entry[-9] ^ 4]) + entry[-8:]],
                         ids=["truncated", "flipped"])
def test_a_damaged_entry_is_compiled_again(store, replica, fresh, damage):
    daemon, source, before = replica(store.url), fresh(), set(store.names())
    _, content = daemon.compile(source)
    daemon.wait_for("write")
    (name,) = set(store.names()) - before
    store.write(name, damage(store.read(name)))
    assert daemon.compile(source) == ("miss", content)
    assert daemon.events("corrupt") == 1
    daemon.wait_for("write", 2)
    assert daemon.compile(source) == ("hit", content)


def test_a_read_only_tier(store, replica, fresh):
    known, writer, reader = fresh(), replica(store.url), replica(store.url + "&read-only")
    writer.compile(known)
    writer.wait_for("write")
    before = set(store.names())
    assert [reader.compile(source)[0] for source in (known, fresh())] == ["hit", "miss"]
    assert reader.stop() == 0
    assert set(store.names()) == before


def test_wrong_credentials_are_logged_without_the_secret(store, replica, fresh):
    daemon = replica(store.url.replace("p%40ss", "mistaken"),
                     env={**KEYS, "AWS_SECRET_ACCESS_KEY": "mistaken"})
    assert daemon.compile(fresh())[0] == "miss"
    assert daemon.events("read_error") == 1
    assert re.search("WRONGPASS|answered 401|SignatureDoesNotMatch", daemon.log())
    assert "mistaken" not in daemon.log()


def test_a_hit_fills_the_tiers_before_it(running, replica, fresh):
    near, far, source = running(stores.Redis).url, running(stores.Nginx).url, fresh()
    check_shared(replica, far, source)
    both = replica(near, far)
    assert both.compile(source)[0] == "hit"
    both.wait_for("write")
    assert replica(near).compile(source)[0] == "hit"


def test_redis_options_and_tls(running, replica, fresh, certificate, tmp_path):
    redis = running(stores.Redis)
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfp@ss\r\n")
    url = (f"rediss://default@127.0.0.1:{redis.tls_port}/3?password-file={tmp_path}/password"
           "&prefix=own/&ttl=1h&timeout=30s")
    check_shared(replica, f"{url}&ca-file={certificate}", fresh(1 << 20))
    (name,) = [name for name in redis.names() if name.startswith("own/")]
    assert 3000 < int(redis.ask("TTL", name)) <= 3600
    distrustful = replica(url)
    distrustful.compile(fresh())
    assert "certificate" in distrustful.log()


def test_a_redis_cluster_that_wants_a_client_certificate(cluster, replica, certificate, tmp_path):
    url = f"rediss://127.0.0.1:{cluster[0].port}?timeout=30s&ca-file={certificate}"
    source = write(tmp_path / "a.ing", program(functions=40))
    reader = check_shared(replica, f"{url}&cert-file={certificate}", source)
    assert all(int(node.ask("DBSIZE")) > 0 for node in cluster)
    assert reader.compile(write(source, program(functions=41)))[0] == "partial"
    assert reader.metric(EVENTS, event="hit", kind="function") >= 40
    assert reader.metric(EVENTS, event="read_error") == 0
    stranger = replica(url)
    assert stranger.compile(source)[0] == "miss" and stranger.events("read_error") == 1


def test_a_key_of_another_certificate_is_refused(bin_dir, certificate, tmp_path):
    other = stores.make_certificate(tmp_path / "other.pem")
    url = f"rediss://127.0.0.1?cert-file={certificate}&key-file={other}"
    result = subprocess.run([bin_dir / "ingotd", "--check-config", "--shared-cache", url],
                            capture_output=True, text=True)
    assert result.returncode == 2 and "is not the key of" in result.stderr


@pytest.mark.parametrize("kind, url", [(stores.Redis, "rediss://:p%40ss@127.0.0.1:{}/3"),
                                       (stores.Nginx, "https://127.0.0.1:{}/open")])
def test_a_ca_file_replaces_the_systems_authorities(
        running, replica, fresh, certificate, tmp_path, kind, url):
    system = tmp_path / "system"
    system.mkdir()
    write(system / "ca-certificates.crt", certificate.read_text())
    subprocess.run(["openssl", "rehash", system], check=True)
    trusting = ["unshare", "--map-root-user", "--mount", "sh", "-c",
                'mount --bind "$0" /etc/ssl/certs && exec "$@"', system]
    if subprocess.run([*trusting, "true"]).returncode != 0:
        pytest.skip("this user cannot mount in a namespace")
    url = url.format(running(kind).tls_port) + "?timeout=30s"
    other = stores.make_certificate(tmp_path / "other.pem")
    for options, errors in (("", 0), (f"&ca-file={other}", 1)):
        daemon = replica(url + options, prefix=trusting)
        daemon.compile(fresh())
        assert daemon.events("read_error") == errors


def test_https_with_a_token(running, replica, fresh, certificate, tmp_path):
    (tmp_path / "token").write_text("sesame\n")
    url = (f"https://127.0.0.1:{running(stores.Nginx).tls_port}/token?token-file={tmp_path}/token"
           "&timeout=30s")
    check_shared(replica, f"{url}&ca-file={certificate}", fresh())
    distrustful = replica(url)
    distrustful.compile(fresh())
    assert "certificate" in distrustful.log()


def test_bazel_layout(stand_in, replica, fresh):
    check_shared(replica, f"{stand_in.endpoint}/bazel?timeout=30s", fresh())
    ((path, body),) = stand_in.objects.items()
    assert re.fullmatch("/bazel/ac/[0-9a-f]{64}", path)
    fields = subprocess.run(["protoc", "--decode_raw"], input=body, capture_output=True, check=True)
    assert fields.stdout.startswith(b'5: "IGC1')


def test_the_stand_in_signs_as_the_example_in_s3s_documentation():
    headers = {"host": "examplebucket.s3.amazonaws.com", "range": "bytes=0-9",
               "x-amz-content-sha256": hashlib.sha256().hexdigest(),
               "x-amz-date": "20130524T000000Z"}
    assert stores.signature("GET", "/test.txt", headers, "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                            "us-east-1") == (
        "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41")


def test_s3_signatures_with_a_session_token(stand_in, replica, fresh):
    check_shared(replica, "s3://bucket/a/b?timeout=30s", fresh(), env={
        **KEYS, "AWS_SESSION_TOKEN": "session/token=", "AWS_REGION": "eu-north-1",
        "AWS_ENDPOINT_URL": stand_in.endpoint})
    assert stand_in.faults == []
    assert re.fullmatch("/bucket/a/b/[0-9a-f]{64}", *stand_in.objects)


def test_web_identity_is_exchanged_and_renewed(stand_in, replica, fresh, tmp_path):
    (tmp_path / "token").write_text("first+token\n")
    daemon, source = replica(
        f"s3://bucket?region=eu-north-1&endpoint={stand_in.endpoint}&timeout=30s"
        f"&sts-endpoint={stand_in.endpoint}",
        env={"AWS_WEB_IDENTITY_TOKEN_FILE": str(tmp_path / "token"),
             "AWS_ROLE_ARN": "arn:aws:iam::1:role/cache"}), fresh()
    daemon.compile(source)
    daemon.wait_for("write")
    assert stand_in.exchanges[0] == {
        "Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleSessionName": "ingot",
        "RoleArn": "arn:aws:iam::1:role/cache", "WebIdentityToken": "first+token"}
    (tmp_path / "token").write_text("second")
    time.sleep(2)
    assert daemon.compile(source)[0] == "hit"
    assert (stand_in.exchanges[-1]["WebIdentityToken"], stand_in.faults) == ("second", [])


@pytest.mark.parametrize("kind", [stores.Redis, stores.Nginx])
@pytest.mark.parametrize("fault", ["down", "frozen"])
def test_a_failed_store_is_bypassed_until_it_recovers(running, replica, fresh, kind, fault):
    store = running(kind)
    daemon, source = replica(store.url.replace("30s", "500ms")), fresh()
    wait_until(lambda: daemon.compile(source)[0] == "hit")
    if fault == "down":
        store.kill()
    else:
        store.process.send_signal(signal.SIGSTOP)
    try:
        assert [daemon.compile(source)[0] for _ in range(3)] == ["miss"] * 3
        assert daemon.events("read_error") >= 3
    finally:
        if fault == "down":
            store.start()
        else:
            store.process.send_signal(signal.SIGCONT)
    wait_until(lambda: daemon.compile(source)[0] == "hit")


@pytest.mark.parametrize("url, start", [
    ("redis://{}?", b""), ("redis://{}?", b"*1\r\n$99999\r\n"), ("http://{}?", b""),
    ("s3://b?endpoint=http://{}&", b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n")])
def test_a_silent_or_trickling_store_is_not_asked_each_time(replica, fresh, url, start):
    connections, done = [], threading.Event()

    def serve(listener):
        while not done.is_set():
            try:
                connections.append(listener.accept()[0])
                connections[-1].send(start)
            except TimeoutError:
                pass
            for connection in connections if start else []:
                try:
                    connection.send(b"x")
                except OSError:
                    pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.05)
        server = threading.Thread(target=serve, args=[listener])
        server.start()
        try:
            address = f"127.0.0.1:{listener.getsockname()[1]}"
            daemon = replica(url.format(address) + "timeout=300ms&read-only")
            assert [daemon.compile(fresh())[0] for _ in range(12)] == ["miss"] * 12
            assert daemon.events("read_error") == 12
            # Only the poll for purges tries it, and one of those may be under way.
            tried = len(connections)
            assert 1 <= tried <= daemon.metric(EVENTS, event="read_error", kind="purges") + 1
        finally:
            done.set()
            server.join()


@pytest.mark.parametrize("url, message", [
    ("ftp://user:hidden@127.0.0.1", "must start with redis://"),
    ("redis://:hidden@127.0.0.1/zero", "number of a database"),
    ("redis://:hidden@127.0.0.1?readonly", "no option 'readonly'"),
    ("http://127.0.0.1?timeout=soon", "timeout must be a time"),
    ("http://127.0.0.1?token-file=absent", "cannot read absent"),
    ("s3://bucket?endpoint=http://127.0.0.1", "needs AWS_ACCESS_KEY_ID"),
    ("s3://bucket/a:b?endpoint=http://127.0.0.1", "only letters"),
    ("hidden words", "not a URL"),
])
def test_bad_urls(bin_dir, url, message):
    result = subprocess.run([bin_dir / "ingotd", "--check-config", "--shared-cache", url],
                            capture_output=True, text=True)
    assert result.returncode == 2 and message in result.stderr and "hidden" not in result.stderr
