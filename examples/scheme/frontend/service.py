"""The connection to Ingot."""

import contextlib
import os
import pathlib
import subprocess
import tempfile
from typing import Iterator

import grpc
from ingot.v1 import compiler_pb2 as api
from ingot.v1 import compiler_pb2_grpc

FIRST_ROUND = ("shrink,direct-calls,inline(once=false,early-exits=0,hot=0),shrink,gvn,dce,"
               "inline(early-exits=0,hot=0),shrink")


class ServiceError(Exception):
    """Ingot failed, or cannot be reached."""


@contextlib.contextmanager
def private_daemon(program: pathlib.Path) -> Iterator[str]:
    """Runs an ingotd for this compile alone, and gives its address."""
    home = pathlib.Path(os.environ.get("XDG_CACHE_HOME") or pathlib.Path.home() / ".cache")
    command = [str(program), "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0",
               "--cache-dir", str(home / "ingot")]
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True) as daemon:
        try:
            assert daemon.stdout
            ready = daemon.stdout.readline().split()
            if ready[:3] != ["ingotd", "listening", "on"]:
                log.seek(0)
                raise ServiceError(f"ingotd did not start: {log.read()}")
            yield ready[3]
        finally:
            # It has nothing left to drain, and its cache outlives any kind of end.
            daemon.kill()


class Compiler:
    def __init__(self, address: str) -> None:
        self.address = address
        channel = grpc.insecure_channel(address, options=[
            ("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)])
        self.stub = compiler_pb2_grpc.CompilerStub(channel)  # type: ignore[no-untyped-call]
        token = os.environ.get("INGOT_TOKEN")
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def optimizations(self) -> str:
        """The passes of -O2, after a round that turns the innermost procedures into loops, and
        before one that moves the many failed checks out of the way."""
        with self.failures():
            info: api.GetInfoResponse = self.stub.GetInfo(api.GetInfoRequest(),
                                                          metadata=self.metadata)
        standard = next(pipeline.passes for pipeline in info.pipelines if pipeline.name == "O2")
        return f"{FIRST_ROUND},{standard},predict-branches"

    @contextlib.contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise ServiceError(f"{self.address}: {error.code().name}: {error.details()}") from None

    def compile(self, inputs: list[api.Input], options: api.CompileOptions) -> bytes:
        request = api.CompileRequest(inputs=inputs, options=options)
        with self.failures():
            reply: api.CompileResponse = self.stub.Compile(request, metadata=self.metadata)
        return bytes(reply.artifacts[0].content)
