"""Compiles modules, links them with driver.c, and runs its commands."""

import os
import pathlib
import platform
import subprocess
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
BUILD_DIR = pathlib.Path(os.environ.get("INGOT_BUILD_DIR", REPOSITORY / "build")).resolve()
DATA_HOME = os.environ.get("XDG_DATA_HOME") or pathlib.Path.home() / ".local/share"
TOOLS = pathlib.Path(DATA_HOME) / "ingot-tools/wasm/bin"
HOST = f"{platform.machine()}-linux-gnu"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, **options)


def checked(*command, **options):
    result = run(*command, **options)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed: {result.stderr.decode(errors='replace')}")
    return result.stdout


def spell_name(name):
    return "x" + name.encode().hex()


def add_flags(parser):
    parser.add_argument("--target", default=HOST)
    parser.add_argument("--flags", default="", help="for ingot compile, such as '-O0'")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())


class Host:
    def __init__(self, target=HOST, flags=(), env=None):
        self.target, self.flags = target, list(flags)
        self.environment = {**os.environ, **(env or {})}
        self.cc = "cc" if target == HOST else f"{target}-gcc"
        self.emulator = [] if target == HOST else [f"qemu-{target.partition('-')[0]}"]
        self.folder = tempfile.TemporaryDirectory()
        self.driver = pathlib.Path(self.folder.name) / "driver.o"
        checked(self.cc, "-O1", "-c", f"-I{REPOSITORY}", f"-I{REPOSITORY}/runtime/include",
                HERE / "driver.c", "-o", self.driver)

    def compile(self, modules, folder):
        """Leaves NAME.o in the folder for each NAME.wasm. Gives the finished process."""
        output = folder if len(modules) > 1 else folder / f"{modules[0].stem}.o"
        return run(BUILD_DIR / "bin/ingot", "compile", *modules, "-o", output, "--target",
                   self.target, "--cache-dir", pathlib.Path(self.folder.name) / "cache",
                   *self.flags)

    def link(self, names, folder):
        """Makes a driver in the folder, for the compiled modules of these names."""
        symbols = [f"ingot_module_{name}" for name in names]
        (folder / "modules.c").write_text(
            "".join(f"void {symbol}(void);\n" for symbol in symbols) +
            f"void (*const modules[])(void) = {{{', '.join(symbols)}}};\n")
        checked(self.cc, self.driver, folder / "modules.c", *(folder / f"{n}.o" for n in names),
                BUILD_DIR / f"lib/ingot/{self.target}/libingot_runtime.a", "-lm",
                *(["-static"] if self.emulator else []), "-o", folder / "driver")

    def answers(self, commands, folder, timeout=900):
        """The driver's line for each command. After a crash, they tell of that."""
        result = run(*self.emulator, folder / "driver", env=self.environment, timeout=timeout,
                     input="".join(f"{command}\n" for command in commands).encode())
        lines = result.stdout.decode(errors="replace").splitlines()
        crash = f"crash with status {result.returncode}: {result.stderr[-300:]}"
        return lines + [crash] * (len(commands) - len(lines))
