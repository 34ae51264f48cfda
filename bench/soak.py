#!/usr/bin/python3
"""Keeps clients compiling through two daemons and Redis, and kills workers, a daemon and Redis.

Fails on a wrong byte, a request that hangs, a failure other than a killed worker's, or growth in
the memory of the daemon that is never killed. Everything runs on loopback.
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

import daemons

PROGRAMS = 90
HANG_SECONDS = 120
MOST_GROWTH = 1.15


@dataclasses.dataclass
class Program:
    # The words after `ingot`. The first is the command.
    words: list[str]
    expected: bytes = b""


def make_program(number: int, folder: pathlib.Path) -> Program:
    fib = (daemons.DEFAULT_BIN.parent.parent / "examples/fib.ing").read_text()
    extension, text = [
        ("ing", fib.replace("25", str(100 + number))),
        ("ll", f"define i64 @f(i64 %n) {{\n  %r = udiv i64 %n, {number + 3}\n  ret i64 %r\n}}"),
        ("c", f"int table[{number * 50}] = {{1}}; int f(int n) {{ return table[n % {number}]; }}"),
    ][number % 3]
    path = folder / f"{number}.{extension}"
    path.write_text(text)
    return Program(["cc", "clang-22", "-O2", "-c", str(path)] if extension == "c"
                   else ["compile", str(path)])


class Soak:
    def __init__(self, bin_dir: pathlib.Path, folder: pathlib.Path,
                 stack: contextlib.ExitStack) -> None:
        self.ingot, self.folder = str(bin_dir / "ingot"), folder
        self.redis_port = daemons.free_port()
        self.start_redis()
        stack.callback(lambda: self.redis.kill())
        # The local tiers are too small for the programs, so that every tier stays busy.
        flags = ["--threads", "2", "--memory-cache-size", "64K", "--cache-size", "256K",
                 "--shared-cache", f"redis://:soak@127.0.0.1:{self.redis_port}"]
        self.steady, self.victim = (daemons.Daemon(bin_dir, folder / name, *flags)
                                    for name in ("steady", "victim"))
        stack.callback(self.steady.kill)
        stack.callback(self.victim.kill)
        self.environment = {**daemons.clean_environment(), "XDG_CACHE_HOME": str(folder),
                            "INGOT_SERVER": f"{self.steady.address},{self.victim.address}"}
        self.programs = [make_program(number, folder) for number in range(PROGRAMS)]
        for program in self.programs:
            command, *rest = program.words
            reference = rest if command == "cc" else [self.ingot, command, "--no-cache", *rest]
            subprocess.run([*reference, "-o", folder / "expected.o"], env=self.environment,
                           check=True)
            program.expected = (folder / "expected.o").read_bytes()
        self.slowest = 0.0

    def start_redis(self) -> None:
        self.redis = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", "",
             "--requirepass", "soak"], cwd=self.folder, stdout=subprocess.DEVNULL)

    def request(self, client: int, dice: random.Random) -> str:
        program, output = dice.choice(self.programs), self.folder / f"client-{client}.o"
        output.unlink(missing_ok=True)
        command, *rest = program.words
        # A share of the requests always reaches a worker.
        flags = ["--json", *(["--no-cache"] if dice.random() < 0.1 else [])]
        start = time.monotonic()
        try:
            result = subprocess.run(
                [self.ingot, command, *flags, *rest, "-o", output], capture_output=True, text=True,
                timeout=HANG_SECONDS, env={**self.environment, "INGOT_CLIENT_NAME": f"c{client}"})
        except subprocess.TimeoutExpired:
            return "FAULT: hung"
        self.slowest = max(self.slowest, time.monotonic() - start)
        if "killed by signal 9" in result.stderr and not output.exists():
            return "failed, since its worker was killed"
        if result.returncode != 0:
            return f"FAULT: {result.stderr.strip()}"
        if output.read_bytes() != program.expected:
            return "FAULT: wrong bytes"
        report = json.loads(result.stdout)
        reason = report.get("local_fallback")
        return f"local: {reason}" if reason else str(report["cache"])

    def client(self, number: int, end: float, pause: float) -> collections.Counter[str]:
        dice, outcomes = random.Random(number), collections.Counter[str]()
        while True:
            time.sleep(dice.uniform(0, 2 * pause))
            if time.monotonic() > end:
                return outcomes
            outcomes[self.request(number, dice)] += 1

    def disrupt(self, end: float) -> tuple[collections.Counter[str], list[int]]:
        """Returns what it killed, and the steady daemon's memory at each step."""
        dice, killed, memory = random.Random(-1), collections.Counter[str](), []
        while time.monotonic() < end:
            time.sleep(2)
            memory.append(self.steady.resident_bytes())
            target = dice.choices(["worker", "daemon", "redis"], [10, 1, 1])[0]
            if target == "worker":
                workers = daemons.children(dice.choice([self.steady, self.victim]).process.pid)
                if not workers:
                    continue
                with contextlib.suppress(ProcessLookupError):
                    os.kill(dice.choice(workers), signal.SIGKILL)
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
        return killed, memory


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=daemons.DEFAULT_BIN)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--pause", type=float, default=1,
                        help="a client's mean wait between requests, in seconds")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        soak = Soak(options.bin, folder, stack)
        end = time.monotonic() + options.seconds
        with concurrent.futures.ThreadPoolExecutor(options.clients) as threads:
            clients = [threads.submit(soak.client, number, end, options.pause)
                       for number in range(options.clients)]
            killed, memory = soak.disrupt(end)
        outcomes = sum((client.result() for client in clients), collections.Counter[str]())
        if soak.steady.process.poll() is not None:
            outcomes["FAULT: the steady daemon died"] += 1

    size = max(1, len(memory) // 5)
    fifths = [statistics.median(memory[start:start + size])
              for start in range(0, len(memory) - size + 1, size)]
    # The first fifth is the warm-up.
    if fifths[-1] > MOST_GROWTH * fifths[min(1, len(fifths) - 1)]:
        outcomes["FAULT: memory grew"] += 1
    for outcome, count in outcomes.most_common():
        print(f"{count:8}  {outcome}")
    print("killed:", ", ".join(f"{count} x {target}" for target, count in killed.most_common()))
    print(f"slowest request: {soak.slowest:.1f} s")
    print("steady daemon, MiB by fifth:", " ".join(f"{each / 2**20:.1f}" for each in fifths))
    return int(any(outcome.startswith("FAULT") for outcome in outcomes))


if __name__ == "__main__":
    raise SystemExit(main())
