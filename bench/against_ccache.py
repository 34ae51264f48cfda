#!/usr/bin/python3
"""Builds GoogleTest's library sources with Clang alone, ccache, sccache and `ingot cc`.

The tools take turns on each file, so that all meet the same load. CPU time includes each tool's
server and workers. Every object is compared with Clang's.
"""

import argparse
import collections
import contextlib
import dataclasses
import pathlib
import shutil
import socket
import subprocess
import tempfile
import time

import daemons
import measure

COLD, CACHED, EDITED = "cold", "fully cached", "unused declaration"


@dataclasses.dataclass
class Tool:
    name: str
    prefix: list[str]
    # The process of its server, or 0.
    server: int = 0


@dataclasses.dataclass
class Cost:
    wall: float = 0
    cpu: float = 0


class Bench:
    def __init__(self, tree: pathlib.Path, files: str, flags: list[str],
                 environment: dict[str, str]) -> None:
        self.tree, self.flags, self.environment = tree, flags, environment
        self.sources = [path for path in sorted(tree.glob(files)) if not path.stem.endswith("-all")]
        self.costs: dict[tuple[str, str], Cost] = collections.defaultdict(Cost)
        self.expected: dict[pathlib.Path, bytes] = {}

    def build(self, step: str, tools: list[Tool], rounds: int = 1) -> None:
        def server_seconds(tool: Tool) -> float:
            return daemons.tree_cpu_seconds(tool.server) if tool.server else 0

        before = [server_seconds(tool) for tool in tools]
        for source in self.sources * rounds:
            for tool in tools:
                self.compile(source, tool, self.costs[step, tool.name], 1 / rounds)
        for tool, start in zip(tools, before):
            self.costs[step, tool.name].cpu += (server_seconds(tool) - start) / rounds

    def compile(self, source: pathlib.Path, tool: Tool, cost: Cost, weight: float) -> None:
        output = self.tree / f"{source.stem}.o"
        output.unlink(missing_ok=True)
        folders = [f"-I{self.tree}/{project}{part}" for project in ("googletest", "googlemock")
                   for part in ("/include", "")]
        cpu, wall = measure.children_seconds(), time.monotonic()
        subprocess.run([*tool.prefix, "clang++-22", *self.flags, *folders, "-MD", "-MT",
                        output.name, "-MF", f"{output.name}.d", "-o", output.name, "-c", source],
                       cwd=self.tree, env=self.environment, check=True)
        cost.wall += weight * (time.monotonic() - wall)
        cost.cpu += weight * (measure.children_seconds() - cpu)
        if self.expected.setdefault(source, output.read_bytes()) != output.read_bytes():
            raise SystemExit(f"{tool.name} made another object of {source.name} than Clang did")

    def report(self) -> None:
        print(f"{len(self.sources)} files, {' '.join(self.flags)}")
        print(f"{'build':20}{'tool':9}{'wall s':>9}{'CPU s':>9}   Ingot / tool: wall, CPU")
        for (step, name), cost in self.costs.items():
            ours = self.costs[step, "ingot"]
            print(f"{step:20}{name:9}{cost.wall:9.3f}{cost.cpu:9.3f}"
                  f"{ours.wall / cost.wall:22.2f}{ours.cpu / cost.cpu:6.2f}")


def start_sccache(environment: dict[str, str], stack: contextlib.ExitStack) -> int:
    server = subprocess.Popen(["sccache"], env={**environment, "SCCACHE_START_SERVER": "1",
                                                "SCCACHE_NO_DAEMON": "1"})
    stack.callback(server.kill)
    while server.poll() is None:
        with contextlib.suppress(ConnectionError):
            socket.create_connection(("127.0.0.1", int(environment["SCCACHE_SERVER_PORT"]))).close()
            return server.pid
        time.sleep(0.1)
    raise SystemExit("sccache did not start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=daemons.DEFAULT_BIN)
    parser.add_argument("--files", default="googletest/src/*.cc", help="a pattern in its tree")
    parser.add_argument("--flags", default="-O2")
    parser.add_argument("--rounds", type=int, default=5, help="of the fully cached build")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        tree = shutil.copytree("/usr/src/googletest", folder / "tree")
        daemon = daemons.Daemon(options.bin, folder / "daemon")
        stack.callback(daemon.kill)
        environment = {
            **daemons.clean_environment(), "INGOT_SERVER": daemon.address,
            "XDG_CACHE_HOME": str(folder), "XDG_CONFIG_HOME": str(folder),
            "CCACHE_CONFIGPATH": str(folder / "ccache.conf"), "CCACHE_DIR": str(folder / "ccache"),
            "SCCACHE_DIR": str(folder / "sccache"), "SCCACHE_IDLE_TIMEOUT": "0",
            "SCCACHE_SERVER_PORT": str(daemons.free_port())}
        caches = [Tool("ccache", ["ccache"]),
                  Tool("sccache", ["sccache"], start_sccache(environment, stack)),
                  Tool("ingot", [str(options.bin / "ingot"), "cc"], daemon.process.pid)]

        bench = Bench(tree, options.files, options.flags.split(), environment)
        bench.build(COLD, [Tool("clang", []), *caches])
        bench.build(CACHED, caches, options.rounds)
        with (tree / "googletest/include/gtest/internal/gtest-port.h").open("a") as header:
            header.write("int NothingCallsThis(int);\n")
        # ccache distrusts a header that is younger than the compile's second.
        time.sleep(2)
        bench.expected.clear()
        bench.build(EDITED, caches)
        bench.report()
        subprocess.run([options.bin / "ingot", "stats", "--server", ""], env=environment,
                       check=True)


if __name__ == "__main__":
    main()
