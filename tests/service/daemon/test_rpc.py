"""The gRPC interface, through clients that know only protos/."""

import json
import subprocess

import grpc
import pytest
from service.support import Client, error_of, large_program, program, write

Code = grpc.StatusCode


@pytest.fixture
def client(rpc, daemon):
    return Client(rpc, daemon)


def kinds(events):
    return [event.WhichOneof("event") for event in events]


def test_grpcurl_compiles_by_reflection_alone(tool, daemon, repository):
    def grpcurl(*arguments):
        return subprocess.run([tool("grpcurl"), "-plaintext", *arguments], capture_output=True,
                              text=True, check=True).stdout

    assert {"ingot.v1.Compiler", "grpc.health.v1.Health"} <= set(
        grpcurl(daemon.address, "list").split())
    text = (repository / "examples/fib.ing").read_text()
    request = {"inputs": [{"name": "fib.ing", "text": text}]}
    reply = grpcurl("-d", json.dumps(request), daemon.address, "ingot.v1.Compiler/Compile")
    assert json.loads(reply)["artifacts"][0]["content"].startswith("f0VMR")  # \x7fELF in base64.
    assert "SERVING" in grpcurl("-d", '{"service": "ingot.v1.Compiler"}', daemon.address,
                                "grpc.health.v1.Health/Check")


def test_a_module_can_be_sent_as_messages(rpc, client):
    binary = client.compile(program(1), passes="", emit="EMIT_IR_PROTOBUF").artifacts[0].content
    module = rpc.ir.Module.FromString(binary)
    response = client.send(rpc.messages.CompileRequest(inputs=[{"module": module}]))
    assert response.artifacts[0].content == client.compile(program(1)).artifacts[0].content

    module.functions[0].blocks[1].instructions[1].op = "no_such_operation"
    error = error_of(client.send, rpc.messages.CompileRequest(inputs=[{"module": module}]))
    place = client.failure(error).diagnostics[0]
    assert (error.code(), place.function, place.block, place.instruction) == (
        Code.INVALID_ARGUMENT, "f0", 1, 1)


def test_the_bytes_do_not_depend_on_threads_or_place(ingot, rpc, start_daemon, tmp_path):
    text = program(2, functions=60)
    objects = {Client(rpc, start_daemon("--threads", threads)).compile(text).artifacts[0].content
               for threads in (1, 8)}
    ingot("compile", write(tmp_path / "a.ing", text), "--no-cache", cwd=tmp_path)
    assert objects == {(tmp_path / "a.o").read_bytes()}


def test_every_option_is_in_the_key(client):
    variants = [
        {}, {"level": "OPTIMIZATION_LEVEL_O0"}, {"level": "OPTIMIZATION_LEVEL_O1"},
        {"passes": ""}, {"passes": "gvn"}, {"passes": "gvn(fold-globals=false)"},
        {"emit": "EMIT_ASSEMBLY"}, {"verify_each": True}, {"min_blocks": 5}, {"debug_info": True},
        {"debug_info": True, "name": "other.ing"}, {"inspection": {"dump_after": ["shrink"]}},
        {"targets": [{"triple": "riscv64-linux-gnu"}]},
        {"targets": [{"triple": "x86_64-linux-gnu", "cpu": "x86-64-v3"}]},
        {"targets": [{"triple": "x86_64-linux-gnu", "cpu": "x86-64-v3,-bmi2"}]}]
    responses = [client.compile(program(3), **variant) for variant in variants]
    assert len({response.key for response in responses}) == len(variants)
    assert "hit" not in map(client.cache_result, responses)
    spelled_out = client.compile(program(3), pipeline="O2", emit="EMIT_OBJECT", targets=[{}])
    assert spelled_out.key == responses[0].key


def test_a_trace_always_runs_the_passes(client):
    for _ in range(2):
        response = client.compile(program(4), inspection={"trace": True})
        assert response.passes and client.cache_result(response) != "hit"
        assert b'"parse"' in response.artifacts[-1].content


def test_a_stream_asks_for_the_input_only_on_a_miss(client):
    content = program(5).encode()
    request = client.digest_request(content)
    assert error_of(client.send, request).code() == Code.NOT_FOUND
    first = client.stream(request, [{"data": content[:10]}, {"data": content[10:]}])
    assert kinds(first)[0] == "send_inputs" and kinds(first)[-1] == "response"
    assert "progress" in kinds(first)
    second = client.stream(request)
    assert kinds(second) == ["response"]
    assert second[0].response.artifacts == first[-1].response.artifacts
    assert client.cache_result(client.send(request)) == "hit"


@pytest.mark.parametrize("chunks, words", [
    ([{"data": program(7).encode()}], "does not match its digest"),
    ([{"data": program(6).encode() + b"\n"}], "more content"),
    ([{"data": program(6).encode()[:10]}], "stream ended"),
    ([{"index": 9, "data": b"x"}], "expected a chunk"),
    ([{"data": b"not zstd", "zstd": True}], "Zstandard"),
])
def test_a_wrong_upload_is_refused_and_not_cached(client, chunks, words):
    request = client.digest_request(program(6).encode())
    error = error_of(client.stream, request, chunks)
    assert error.code() == Code.INVALID_ARGUMENT and words in error.details()
    assert error_of(client.send, request).code() == Code.NOT_FOUND


def test_more_than_4_mib_goes_both_ways(ingot, client, daemon, tmp_path):
    text, printed = large_program(6 << 20)
    content = text.encode()
    chunks = [{"data": content[at:at + (1 << 20)]} for at in range(0, len(content), 1 << 20)]
    events = client.stream(client.digest_request(content), chunks)
    received = b"".join(event.chunk.data for event in events)
    response = events[kinds(events).index("response")].response
    assert len(received) == response.artifacts[0].size > 6 << 20 and printed.encode() in received

    unary = grpc.insecure_channel(daemon.address, [("grpc.max_receive_message_length", -1)])
    assert type(client.stub)(unary).Compile(client.request(text)).artifacts[0].content == received
    source = write(tmp_path / "large.ing", text + "// So that it is uploaded again.\n")
    assert ingot("run", source, "--server", daemon.address).stdout == printed


@pytest.mark.parametrize("text, line, column", [
    ("func @f() {\n  return\n", 1, 11),
    ("func @f() -> i64 {\n  return 1.5\n}\n", 2, 10),
    ("func @f() {\n  jump nowhere\n}\n", 2, 8),
    ("ingot 99\n", 1, 7),
    ("alias T = " + "seq(" * 100_000, 1, None),
    ("func @f() {\n  %" + "é" * 20_000 + "\n}\n", 2, None),
], ids=["truncated", "ill-typed", "unknown-block", "newer-version", "deep", "long-line"])
def test_bad_input_has_a_position_and_leaves_no_entry(client, daemon, text, line, column):
    writes = daemon.metric("ingot_cache_events_total", event="write")
    for call in (client.send, client.stream):
        error = error_of(call, client.request(text))
        assert error.code() == Code.INVALID_ARGUMENT
        place = client.failure(error).diagnostics[0]
        assert (place.file, place.line, place.column) == ("test.ing", line, column or place.column)
        assert error.details().startswith(f"test.ing:{line}:{place.column}: error: ")
    assert daemon.metric("ingot_cache_events_total", event="write") == writes
    assert client.health() == "SERVING"


@pytest.mark.parametrize("fields, words", [
    ({}, "1 to 1024 inputs"),
    ({"inputs": [{"name": "a.ing", "text": ""}] * 1025}, "1 to 1024 inputs"),
    ({"inputs": [{"name": "a.ing"}]}, "no content"),
    ({"inputs": [{"name": "a.txt", "text": "x"}]}, "unknown input format"),
    ({"inputs": [{"name": "a.ing", "text": "x", "format": 77}]}, "unknown input format"),
    ({"inputs": [{"name": "a.ingpb", "content": b"\x12\x7f\x00"}]}, "a.ingpb: error"),
    ({"inputs": [{"name": "a.ing", "content": b"\xff\xfe\x00"}]}, "a.ing:1:1: error"),
    ({"inputs": [{"name": "a.ing", "digest": {"sha256": b"short"}}]}, "32 bytes"),
])
def test_malformed_requests_are_invalid(rpc, client, fields, words):
    error = error_of(client.send, rpc.messages.CompileRequest(**fields))
    assert error.code() == Code.INVALID_ARGUMENT and words in error.details()


@pytest.mark.parametrize("options, words", [
    ({"targets": [{"triple": "vax"}]}, "unknown target"),
    ({"targets": [{"cpu": "native"}]}, "resolved by the client"),
    ({"targets": [{}, {}]}, "named twice"),
    ({"passes": "gnv"}, "gvn"),
    ({"level": 9}, "unknown optimization level"),
])
def test_bad_options_are_refused_before_the_upload(client, options, words):
    request = client.digest_request(b"never sent")
    request.options.CopyFrom(client.messages.CompileOptions(**options))
    error = error_of(client.stream, request)
    assert error.code() == Code.INVALID_ARGUMENT and words in error.details()


def test_an_option_from_a_newer_client_is_not_ignored(client):
    request = client.request(program())
    request.options.MergeFromString(b"\xf8\x3c\x01")  # Field 975, set to 1.
    assert error_of(client.send, request).code() == Code.UNIMPLEMENTED


def test_a_size_past_the_limit_is_refused_before_the_upload(client):
    limit = client.info().limits.max_input_bytes
    assert limit >= 256 << 20
    for size in (limit + 1, 2**64 - 1):
        error = error_of(client.stream, client.digest_request(b"", size=size))
        assert error.code() == Code.RESOURCE_EXHAUSTED and "limit" in error.details()
        assert client.failure(error).retry_after_seconds == 0


def test_two_daemons_cannot_share_a_port(bin_dir, daemon, tmp_path):
    free = "127.0.0.1:0"
    for listen, metrics in ((daemon.address, free), (free, daemon.metrics_address)):
        second = subprocess.run(
            [bin_dir / "ingotd", "--listen", listen, "--metrics-listen", metrics, "--cache-dir",
             tmp_path], capture_output=True, text=True, timeout=60)
        assert (second.returncode, second.stdout) == (1, "") and "cannot listen" in second.stderr
