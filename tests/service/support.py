"""Programs and clients for the service's tests."""

import contextlib
import hashlib
import json
import os
import queue
import random
import signal
import socket
import time

import grpc


def program(number=42, functions=1):
    """Prints `number`. Each number gives different code, in that many exported functions. Their
    loops on floats send them to a worker at the default level."""
    text = "foreign @ingot_print_i64(i64)\n"
    for index in range(functions):
        text += (f"export func @f{index}(%x: f64) -> f64 {{\n  jump grow(%x)\ngrow(%a: f64):\n"
                 f"  %b = fmul %a, {number * 100003 + index + 3}.0\n  %more = flt %b, %x\n"
                 "  if %more then grow(%b) else done\ndone:\n  return %b\n}\n")
    return (f"{text}entry @main\n"
            f"func @main() {{\n  ccall @ingot_print_i64({number})\n  return\n}}\n")


def large_program(size):
    """Prints a string of `size` bytes that does not compress well. Returns both."""
    text = random.Random(size).randbytes(size // 2).hex()
    return ("foreign @ingot_print_bytes(seq(i8))\nentry @main\nfunc @main() {\n"
            f'  ccall @ingot_print_bytes("{text}")\n  return\n}}\n'), text


def write(path, text):
    path.write_text(text)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as stat:
            return stat.read().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def unused_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def idle_workers(daemon):
    """Waits until an idle daemon has a new worker for each thread, and has reaped the old ones."""
    def settled():
        idle = daemon.metric("ingot_workers", state="idle")
        return len(daemon.workers()) == idle >= daemon.metric("ingot_threads")

    wait_until(settled)
    return daemon.workers()


def only_job(daemon, state):
    """Waits until a daemon with one thread has a job in this state, and returns its process id."""
    # At first names mislead: a fork server starts under a job's, and a job under its server's.
    daemon.wait_for_metric("ingot_jobs", bool, state=state)
    jobs = []

    def has_its_name():
        jobs[:] = filter(is_running, daemon.jobs())
        return len(jobs) == 1

    wait_until(has_its_name)
    return jobs[0]


@contextlib.contextmanager
def frozen_workers(daemon):
    """Stops the daemon's workers and their fork servers, so that each compile that needs a worker
    stays at that point."""
    idle_workers(daemon)
    servers = daemon.fork_servers()
    for pid in servers:
        os.kill(pid, signal.SIGSTOP)
    workers = daemon.workers()
    for pid in workers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGSTOP)
    try:
        yield workers
    finally:
        for pid in set(servers + workers) & set(daemon.fork_servers() + daemon.workers()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def log_events(daemon, event):
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    return [line for line in lines if line["event"] == event]


def error_of(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except grpc.RpcError as error:
        return error
    raise AssertionError("the call succeeded")


class Client:
    """A client made from protos/ alone, with gRPC's default limits."""

    def __init__(self, rpc, daemon, token=None, name=None, credentials=None):
        self.messages = rpc.messages
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0),
                   ("grpc.initial_reconnect_backoff_ms", 100)]
        self.channel = (grpc.secure_channel(daemon.address, credentials, options) if credentials
                        else grpc.insecure_channel(daemon.address, options))
        # Debian's gRPC now and then fails a first connection with a stray errno, such as ENOENT.
        # A client that the daemon refuses never gets ready, and learns why from its call.
        with contextlib.suppress(grpc.FutureTimeoutError):
            grpc.channel_ready_future(self.channel).result(timeout=2)
        self.stub = rpc.stubs.CompilerStub(self.channel)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []
        self.metadata += [("ingot-client", name)] if name else []

    def request(self, text, name="test.ing", no_cache=False, **options):
        return self.messages.CompileRequest(
            inputs=[{"name": name, "text": text}], options=options, no_cache=no_cache)

    def digest_request(self, content, size=None):
        digest = {"sha256": hashlib.sha256(content).digest(), "size": size or len(content)}
        return self.messages.CompileRequest(inputs=[{"name": "test.ing", "digest": digest}])

    def send(self, request, timeout=120, **options):
        return self.stub.Compile(request, metadata=self.metadata, timeout=timeout, **options)

    def compile(self, text, **options):
        return self.send(self.request(text, **options))

    def start(self, text, timeout=120, **options):
        return self.stub.Compile.future(
            self.request(text, **options), metadata=self.metadata, timeout=timeout)

    def info(self):
        return self.stub.GetInfo(self.messages.GetInfoRequest(), metadata=self.metadata, timeout=60)

    def stream(self, request, chunks=()):
        """Returns the server's messages. Sends `chunks` if it asks for the inputs."""
        outgoing = queue.Queue()
        outgoing.put(self.messages.CompileStreamRequest(request=request))
        events = []
        try:
            for event in self.stub.CompileStream(
                    iter(outgoing.get, None), metadata=self.metadata, timeout=120):
                events.append(event)
                if event.HasField("send_inputs"):
                    for chunk in chunks:
                        outgoing.put(self.messages.CompileStreamRequest(chunk=chunk))
                    outgoing.put(None)
        finally:
            outgoing.put(None)
        return events

    def cache_result(self, response):
        return self.messages.CacheResult.Name(response.cache).removeprefix("CACHE_RESULT_").lower()

    def failure(self, error):
        details = dict(error.trailing_metadata())["grpc-status-details-bin"]
        return self.messages.StatusDetails.FromString(details).details[0].failure

    def health(self):
        """The status of grpc.health.v1.Health/Check, read from its one-field reply."""
        reply = self.channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=60)
        return {b"\x08\x01": "SERVING", b"\x08\x02": "NOT_SERVING"}[reply]
