"""Sets up ccache, sccache and Ingot's launcher alike, for the benchmarks that compare them."""

import asyncio
import contextlib
import dataclasses
import itertools
import pathlib
import socket
import subprocess
import threading
import time

import daemons

SCRIPTS = pathlib.Path(__file__).resolve().parent.parent / "scripts"


@dataclasses.dataclass
class Tool:
    name: str
    prefix: list[str]
    environment: dict[str, str]


def wait_for_port(port: int, process: "subprocess.Popen[bytes]") -> None:
    while process.poll() is None:
        with contextlib.suppress(ConnectionError):
            return socket.create_connection(("127.0.0.1", port)).close()
        time.sleep(0.05)
    raise SystemExit(f"{process.args!r} did not start")


class DistantPort:
    """Stands for a port on loopback as if it were far away. To connect takes a round trip too."""

    def __init__(self, port: int, round_trip: float) -> None:
        self.target, self.round_trip = port, round_trip
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port: int = server.sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, near: asyncio.StreamReader, back: asyncio.StreamWriter) -> None:
        await asyncio.sleep(self.round_trip)
        with contextlib.suppress(OSError):
            far, forth = await asyncio.open_connection("127.0.0.1", self.target)
            await asyncio.gather(self.carry(near, forth), self.carry(far, back))

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        later = asyncio.get_running_loop().call_later
        with contextlib.suppress(OSError):
            while data := await source.read(1 << 20):
                later(self.round_trip / 2, sink.write, data)
        later(self.round_trip / 2, sink.close)


class Farm:
    """A daemon for Ingot, and Redis for the others. The stack stops all that it starts."""

    def __init__(self, bin_dir: pathlib.Path, folder: pathlib.Path,
                 stack: contextlib.ExitStack) -> None:
        self.bin_dir, self.folder, self.stack = bin_dir, folder, stack
        self.homes = itertools.count()
        # Debian builds sccache without its remote stores.
        tools = subprocess.check_output([SCRIPTS / "install-tools", "sccache"], text=True)
        self.sccache = f"{tools.strip()}/sccache"
        daemon = daemons.Daemon(bin_dir, folder / "daemon")
        stack.callback(daemon.kill)
        self.ports = {"ingot": int(daemon.address.rpartition(":")[2]), "redis": daemons.free_port()}
        self.start(["redis-server", "--bind", "127.0.0.1", "--port", str(self.ports["redis"]),
                    "--save", ""], daemons.clean_environment(), self.ports["redis"])

    def start(self, command: list[str], environment: dict[str, str], port: int) -> None:
        server = subprocess.Popen(command, env=environment, cwd=self.folder,
                                  stdout=subprocess.DEVNULL)
        self.stack.callback(server.kill)
        wait_for_port(port, server)

    def machine(self, round_trip: float) -> list[Tool]:
        """The tools with empty caches, that many seconds from their stores."""
        home = self.folder / f"home-{next(self.homes)}"
        port = daemons.free_port()
        environment = {
            **daemons.clean_environment(), "XDG_CACHE_HOME": str(home),
            "XDG_CONFIG_HOME": str(home), "CCACHE_CONFIGPATH": str(home / "ccache.conf"),
            "CCACHE_DIR": str(home / "ccache"), "SCCACHE_DIR": str(home / "sccache"),
            "SCCACHE_IDLE_TIMEOUT": "0", "SCCACHE_SERVER_PORT": str(port)}
        ports = {name: DistantPort(near, round_trip).port if round_trip else near
                 for name, near in self.ports.items()}
        redis = f"redis://127.0.0.1:{ports['redis']}"
        environment |= {"INGOT_SERVER": f"127.0.0.1:{ports['ingot']}", "SCCACHE_REDIS": redis,
                        "CCACHE_REMOTE_STORAGE": f"{redis}|connect-timeout=2000"}
        self.stack.callback(self.flush, environment)
        as_server = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
        self.start([self.sccache], environment | as_server, port)
        return [Tool("ccache", ["ccache"], environment),
                Tool("sccache", [self.sccache], environment),
                Tool("ingot", [str(self.bin_dir / "ingot-cc")], environment)]

    def flush(self, environment: dict[str, str]) -> None:
        subprocess.run([self.bin_dir / "ingot", "flush"], env=environment, check=True)


def print_ratios(step: str, seconds: dict[str, float]) -> None:
    ratios = (f"{seconds['ingot'] / theirs:.2f} of {name}" for name, theirs in seconds.items()
              if name != "ingot")
    print(f"{step}: {seconds['ingot']:.3f} s, which is {', '.join(ratios)}", flush=True)
