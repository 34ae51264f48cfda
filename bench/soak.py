#!/usr/bin/python3
"""Keeps the clients of several tenants compiling through two daemons and Redis, while it kills the
daemons' children, a daemon and Redis. One tenant is bad: see bad_tenant.py.

It runs twice, the first time with ordinary compiles from that tenant. It fails if another tenant
gets a wrong byte or an error, if its hits get much slower, or if the daemon that is never killed
takes more memory, with its children, than docs/service.md allows. It all runs on loopback.
"""

import argparse
import collections
import concurrent.futures
import contextlib
import dataclasses
import json
import os
import pathlib
import random
import signal
import statistics
import subprocess
import tempfile
import time

import bad_tenant
import daemons

PROGRAMS = 90
HANG_SECONDS = 120
GOOD_TENANTS = 3
# Of the clients.
BAD_SHARE = 0.1
# Of the 99th percentile of the hits.
MOST_SLOWDOWN = 3
BUDGET_BYTES = 1 << 30
# What the daemon keeps for itself outside the budget.
RESERVED_BYTES = 300 << 20
FIB = daemons.DEFAULT_BIN.parent.parent / "examples/fib.ing"


@dataclasses.dataclass
class Program:
    # The words after `ingot`. The first is the command.
    words: list[str]
    expected: bytes = b""


def make_program(number: int, folder: pathlib.Path) -> Program:
    extension, text = [
        ("ing", FIB.read_text().replace("25", str(100 + number))),
        ("ll", f"define i64 @f(i64 %n) {{\n  %r = udiv i64 %n, {number + 3}\n  ret i64 %r\n}}"),
        ("c", f"int table[{number * 50}] = {{1}}; int f(int n) {{ return table[n % {number}]; }}"),
    ][number % 3]
    path = folder / f"{number}.{extension}"
    path.write_text(text)
    return Program(["cc", "clang-22", "-O2", "-c", str(path)] if extension == "c"
                   else ["compile", str(path)])


class Soak:
    def __init__(self, bin_dir: pathlib.Path, folder: pathlib.Path,
                 stack: contextlib.ExitStack, costly: bool) -> None:
        self.ingot, self.folder = str(bin_dir / "ingot"), folder
        self.redis_port = daemons.free_port()
        self.start_redis()
        stack.callback(lambda: self.redis.kill())
        tenants = ["bad", *(f"good-{number}" for number in range(GOOD_TENANTS))]
        (folder / "tokens").write_text("".join(f"{name} tenant={name}\n" for name in tenants))
        # The local tiers are too small for the programs, so that every tier stays busy.
        flags = ["--threads", "2", "--memory-cache-size", "64K", "--cache-size", "256K",
                 "--memory-budget", str(BUDGET_BYTES), "--token-file", str(folder / "tokens"),
                 "--shared-cache", f"redis://:soak@127.0.0.1:{self.redis_port}"]
        self.steady, self.victim = (daemons.Daemon(bin_dir, folder / name, *flags)
                                    for name in ("steady", "victim"))
        stack.callback(self.steady.kill)
        stack.callback(self.victim.kill)
        self.environment = {**daemons.clean_environment(), "XDG_CACHE_HOME": str(folder),
                            "INGOT_TOKEN": "good-0",
                            "INGOT_SERVER": f"{self.steady.address},{self.victim.address}"}
        self.programs = [make_program(number, folder) for number in range(PROGRAMS)]
        for program in self.programs:
            command, *rest = program.words
            reference = rest if command == "cc" else [self.ingot, command, "--no-cache", *rest]
            subprocess.run([*reference, "-o", folder / "expected.o"], env=self.environment,
                           check=True)
            program.expected = (folder / "expected.o").read_bytes()
        self.slowest = (0.0, "")  # Its seconds, and where they went.
        self.most_resident_bytes = 0
        self.hit_seconds: list[float] = []
        as_bad = {**self.environment, "INGOT_TOKEN": "bad"}
        self.bad = bad_tenant.BadTenant(self.ingot, folder, as_bad, FIB.read_text(), costly)

    def start_redis(self) -> None:
        self.redis = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", "",
             "--requirepass", "soak", "--maxmemory", "500M", "--maxmemory-policy", "allkeys-lru"],
            cwd=self.folder, stdout=subprocess.DEVNULL)

    def request(self, client: int, dice: random.Random) -> str:
        program, output = dice.choice(self.programs), self.folder / f"client-{client}.o"
        output.unlink(missing_ok=True)
        command, *rest = program.words
        # A share of the requests always reaches a worker.
        flags = ["--json", *(["--no-cache"] if dice.random() < 0.1 else [])]
        identity = {"INGOT_CLIENT_NAME": f"c{client}",
                    "INGOT_TOKEN": f"good-{client % GOOD_TENANTS}"}
        start = time.monotonic()
        try:
            result = subprocess.run(
                [self.ingot, command, *flags, *rest, "-o", output], capture_output=True, text=True,
                timeout=HANG_SECONDS, env={**self.environment, **identity})
        except subprocess.TimeoutExpired:
            return "FAULT: hung"
        seconds = time.monotonic() - start
        if result.returncode != 0:
            return f"FAULT: {result.stderr.strip()}"
        if output.read_bytes() != program.expected:
            return "FAULT: wrong bytes"
        report = json.loads(result.stdout)
        parts = (f"{report['cache']}, {report.get('queue_seconds', 0):.1f} s in the queue, "
                 f"{report.get('compile_seconds', 0):.1f} s compiling")
        self.slowest = max(self.slowest, (seconds, parts))
        if report["cache"] == "hit":
            self.hit_seconds.append(seconds)
        reason = report.get("local_fallback")
        return f"local: {reason}" if reason else str(report["cache"])

    def client(self, number: int, end: float, pause: float,
               bad: bool) -> collections.Counter[str]:
        dice, outcomes = random.Random(number), collections.Counter[str]()
        while True:
            time.sleep(max(0, min(dice.uniform(0, 2 * pause), end - time.monotonic())))
            if time.monotonic() > end:
                return outcomes
            outcome = self.bad.request(number, dice, end) if bad else self.request(number, dice)
            outcomes[outcome] += 1

    def disrupt(self, end: float) -> collections.Counter[str]:
        """Returns what it killed."""
        dice, killed = random.Random(-1), collections.Counter[str]()
        while time.monotonic() < end:
            time.sleep(2)
            resident = daemons.tree_resident_bytes(self.steady.process.pid)
            self.most_resident_bytes = max(self.most_resident_bytes, resident)
            target = dice.choices(["child", "daemon", "redis"], [30, 1, 1])[0]
            if target == "child":
                children = daemons.children(dice.choice([self.steady, self.victim]).process.pid)
                if not children:
                    continue
                with contextlib.suppress(ProcessLookupError):
                    os.kill(dice.choice(children), signal.SIGKILL)
            elif target == "daemon":
                self.victim.kill()
                time.sleep(2)
                self.victim.start()
            else:
                self.redis.kill()
                self.redis.wait()
                time.sleep(2)
                self.start_redis()
            killed[target] += 1
        return killed


def run(options: argparse.Namespace, seconds: float, costly: bool) -> tuple[bool, float]:
    """Returns whether all went well, and the 99th percentile of the hits, in seconds."""
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        soak = Soak(options.bin, folder, stack, costly)
        end = time.monotonic() + seconds
        with concurrent.futures.ThreadPoolExecutor(options.clients) as threads:
            clients = [threads.submit(soak.client, number, end, options.pause,
                                      bad=number < BAD_SHARE * options.clients)
                       for number in range(options.clients)]
            killed = soak.disrupt(end)
        outcomes = sum((client.result() for client in clients), collections.Counter[str]())
        alive = soak.steady.process.poll() is None
        peak = soak.steady.peak_bytes() if alive else 0
    if not alive or soak.most_resident_bytes > BUDGET_BYTES + RESERVED_BYTES:
        outcomes["FAULT: the steady daemon died, or took too much memory"] += 1

    print(f"{seconds:.0f} s with {'costly' if costly else 'ordinary'} inputs from the bad tenant")
    for outcome, count in outcomes.most_common():
        print(f"{count:8}  {outcome}")
    percentiles = statistics.quantiles(soak.hit_seconds, n=100)
    print("killed:", ", ".join(f"{count} x {target}" for target, count in killed.most_common()))
    print(f"hits: median {percentiles[49] * 1e3:.0f} ms, 99th percentile "
          f"{percentiles[98] * 1e3:.0f} ms; slowest request: {soak.slowest[0]:.1f} s "
          f"({soak.slowest[1]})")
    print(f"peak of the steady daemon: {peak >> 20} MiB; "
          f"with its children, sampled: {soak.most_resident_bytes >> 20} MiB", flush=True)
    return not any(outcome.startswith("FAULT") for outcome in outcomes), percentiles[98]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=daemons.DEFAULT_BIN)
    parser.add_argument("--seconds", type=float, default=900)
    parser.add_argument("--baseline-seconds", type=float, default=300, help="of the first run")
    parser.add_argument("--clients", type=int, default=500)
    parser.add_argument("--pause", type=float, default=15,
                        help="a client's mean wait between requests, in seconds")
    options = parser.parse_args()
    options.bin = options.bin.resolve()
    calm_went_well, calm_hit = run(options, options.baseline_seconds, costly=False)
    went_well, hit = run(options, options.seconds, costly=True)
    print(f"the 99th percentile of the hits grew {hit / calm_hit:.2f} times")
    return 0 if calm_went_well and went_well and hit <= MOST_SLOWDOWN * calm_hit else 1


if __name__ == "__main__":
    raise SystemExit(main())
