"""rustc through the launcher, alone and under Cargo.

The variables STEPS and SEED set the number of random steps and their seed.
"""

import collections
import os
import random
import shutil
import subprocess

import pytest
import tools
from launching import compare, launch, write

STEPS = int(os.environ.get("STEPS", 60))
SEED = int(os.environ.get("SEED", 1))

WORKSPACE = {
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'
                  '[dependencies]\nparts = { path = "parts" }\nword = { path = "word" }\n',
    "src/main.rs": 'fn main() { println!("{} {}", parts::made(), word::word!()); }',
    "parts/Cargo.toml": '[package]\nname = "parts"\nversion = "0.1.0"\nedition = "2021"\n',
    "parts/build.rs": 'fn main() { let out = std::env::var("OUT_DIR").unwrap();\n'
                      '  std::fs::write(out + "/made.rs", "pub fn made() -> u8 { 7 }").unwrap(); }',
    "parts/src/lib.rs": 'include!(concat!(env!("OUT_DIR"), "/made.rs"));\nfn unused() {}',
    "word/Cargo.toml": '[package]\nname = "word"\nversion = "0.1.0"\nedition = "2021"\n'
                       "[lib]\nproc-macro = true\n",
    # Neither the file nor the variable is in rustc's dependency file.
    "word/src/lib.rs": """use proc_macro::TokenStream;
        #[proc_macro] pub fn word(_: TokenStream) -> TokenStream {
            let text = std::fs::read_to_string("word.txt").unwrap();
            let more = std::env::var("ENDING").unwrap_or_default();
            format!("{:?}", text + &more).parse().unwrap() }""",
    "word.txt": "one",
}


def test_cargo(ingot, bin_dir, tmp_path):
    cargo = tools.installed("cargo")

    def build(root, wrapper=bin_dir / "ingot-cc", **more):
        shutil.rmtree(root / "target", ignore_errors=True)
        env = {**ingot.environment, "RUSTC_WRAPPER": str(wrapper),
               "RUSTFLAGS": f"--remap-path-prefix={root}=.", **more}
        result = subprocess.run([cargo, "run", "--release", "--offline", "--quiet"], cwd=root,
                                env=env, capture_output=True, text=True, check=True)
        files = {path.name: path.read_bytes() for path in root.glob("target/release/deps/*")}
        stats = ingot.json("stats", "--zero")
        return (result.stdout, result.stderr, files), stats["source_hits"], stats["misses"]

    one, two = (write(tmp_path / name, WORKSPACE) for name in ("one", "the/other"))
    alone = build(one, wrapper="")[0]
    assert alone[0] == "7 one\n" and "never used" in alone[1]
    assert [build(one), build(one)] == [(alone, 0, 4), (alone, 4, 0)]
    assert build(two) == (build(two, wrapper="")[0], 4, 0)
    write(two, {"word.txt": "two"})
    assert build(two)[0][0] == "7 two\n"
    assert build(two, ENDING="!")[0][0] == "7 two!\n"


LIBRARY = "mod part;\npub fn f() -> usize { part::N + other::n() }\n"
# {root} is the checkout's own path, and {one} always the first's.
FILES = {
    "src/lib.rs": [LIBRARY + ending for ending in [
        "", "// A comment.", "fn unused() {}", "pub fn broken(", "pub const F: &str = file!();",
        'pub fn g() -> usize { include_str!("data").len() }',
        'pub fn g() -> usize { option_env!("WHERE").unwrap_or("").len() }',
        'pub fn g() -> usize { env!("PATH").len() }',
        'pub fn g() -> usize { include_bytes!("{one}/src/data").len() }',
        'pub fn g() -> usize { "{root}".len() }', "#[cfg(extra)] pub fn extra() {}"]],
    "src/part.rs": ["pub const N: usize = 1;", "pub const N: usize = file!().len();", None],
    "src/part/mod.rs": [None, "pub const N: usize = 3;"],
    "src/data": ["a", "bytes"],
    "other.rs": ["#[inline] pub fn n() -> usize { 1 }", "#[inline] pub fn n() -> usize { 2 }"],
}
FLAGS = ["", "-O", "-g", "--cfg extra", "-Dwarnings", "--error-format=json --json=artifacts",
         "-Ctarget-cpu=native", "--remap-path-prefix={one}=/one", "--color=always"]
VARIABLES = [{}, {"WHERE": "{root}"}, {"WHERE": "here"}, {"UNREAD": "1"},
             {"PATH": "/nowhere:" + os.environ["PATH"]}]


class Crate:
    """Two checkouts of a crate and of one that it uses."""

    def __init__(self, folder, dice, rustc):
        self.dice, self.rustc = dice, rustc
        self.roots = [folder / "one", folder / "far/away"]
        self.root = self.roots[0]
        self.start_over()

    def fill(self, text, root):
        return text.replace("{root}", str(root)).replace("{one}", str(self.roots[0]))

    def put(self, name, text, roots):
        for root in roots:
            (root / name).unlink(missing_ok=True)
            if text is not None:
                write(root, {name: self.fill(text, root), "out/keep": ""})
            if name == "other.rs":
                subprocess.run([self.rustc, "--crate-type=lib", f"--remap-path-prefix={root}=.",
                                "--out-dir=deps", name], cwd=root, check=True)

    def start_over(self):
        self.flags, self.variables, self.is_mapped, self.top = "", {}, True, ".."
        for name, texts in FILES.items():
            self.put(name, texts[0], self.roots)

    def step(self):
        kind = self.dice.choices(["checkout", "edit", "flags", "variables", "style", "start"],
                                 [9, 5, 2, 2, 1, 1])[0]
        if kind == "checkout":
            self.root = self.roots[self.root == self.roots[0]]
        elif kind == "edit":
            name = self.dice.choice(["src/lib.rs"] * 3 + list(FILES))
            roots = self.roots if self.dice.random() < 0.7 else [self.dice.choice(self.roots)]
            self.put(name, self.dice.choice(FILES[name]), roots)
        elif kind == "flags":
            self.flags = self.dice.choice(FLAGS)
        elif kind == "variables":
            self.variables = self.dice.choice(VARIABLES)
        elif kind == "style":
            self.is_mapped, self.top = self.dice.random() < 0.7, self.dice.choice(["..", "{root}"])
        else:
            self.start_over()
        return kind

    def command(self):
        words = (f"{self.flags} --crate-type lib --crate-name own --edition 2021 "
                 f"{self.top}/src/lib.rs --emit=dep-info,metadata,link --out-dir {{root}}/out "
                 "-L dependency={root}/deps --extern other={root}/deps/libother.rlib "
                 + "--remap-path-prefix={root}=." * self.is_mapped)
        return [self.rustc, *self.fill(words, self.root).split()]


@pytest.fixture
def rustc():
    """The real one, which Cargo also runs in place of rustup's proxy."""
    root = subprocess.check_output([tools.installed("rustc"), "--print", "sysroot"], text=True)
    return f"{root.strip()}/bin/rustc"


def use_macro(rustc, folder, number):
    """Builds a macro that gives this number, and returns a command that uses it in `folder`."""
    write(folder, {"user.rs": "pub const N: u64 = m::n!();", "out/keep": "", "m.rs": f"""
        extern crate proc_macro; use proc_macro::TokenStream;
        #[allow(dead_code)] extern "C" {{ fn time(result: usize) -> i64; }}
        #[proc_macro] pub fn n(_: TokenStream) -> TokenStream {{
            ({number}).to_string().parse().unwrap() }}"""})
    mapped = f"--remap-path-prefix={folder}=."
    subprocess.run([rustc, "-g", "--crate-type=proc-macro", mapped, "m.rs"], cwd=folder, check=True)
    return (rustc, mapped,
            *"--edition 2021 --crate-type lib user.rs --extern m=libm.so --out-dir out".split())


@pytest.mark.parametrize("number, outcomes", [
    ("1", ["miss", "source", "source"]),
    ('std::env::vars().filter(|v| v.1 == "chosen").count()', ["miss", "source", "miss"]),
    ('std::env::var("TERM").unwrap_or_default().len()', ["miss", "source", "miss"]),
    ("std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()", ["miss", "miss", "miss"]),
    ("unsafe { time(0) }", ["miss", "miss", "miss"])])
def test_a_macro_that_reads_variables_or_the_clock(ingot, tmp_path, rustc, number, outcomes):
    command = use_macro(rustc, tmp_path, number)
    assert [launch(ingot, tmp_path, *command, env=env)
            for env in ({}, {}, {"TERM": "chosen"})] == outcomes


def test_a_macro_that_asks_for_the_time_of_a_file(ingot, tmp_path, rustc):
    command = use_macro(rustc, write(tmp_path, {"data": ""}), """std::fs::metadata("data").unwrap()
        .modified().unwrap().duration_since(std::time::UNIX_EPOCH).unwrap().as_secs()""")
    outcomes = [launch(ingot, tmp_path, *command) for _ in "12"]
    os.utime(tmp_path / "data", (1, 1))
    assert outcomes + [launch(ingot, tmp_path, *command)] == ["miss", "source", "miss"]


@pytest.mark.parametrize("number, second", [
    ("1", "source"), ("std::env::current_dir().unwrap().as_os_str().len()", "miss"),
    ('std::fs::canonicalize(".").unwrap().as_os_str().len()', "miss")])
def test_a_macro_that_asks_where_it_runs(ingot, tmp_path, rustc, number, second):
    assert [launch(ingot, root, *use_macro(rustc, root, number))
            for root in (tmp_path / "one", tmp_path / "other")] == ["miss", second]


def test_sources_in_a_folder_with_the_name_of_the_crate(cc, tmp_path, rustc):
    outcomes = []
    for number in "112":
        write(tmp_path, {"own/lib.rs": "pub mod m;", "own/m.rs": f"pub const N: u8 = {number};"})
        outcomes.append(cc(rustc, *"--crate-type lib --crate-name own --out-dir .".split(),
                           "own/lib.rs"))
    assert outcomes == ["miss", "source", "miss"]


@pytest.mark.parametrize("source, other_width", [("", "source"), ("fn unused() {}", "miss")])
def test_the_width_of_a_terminal_counts_only_for_warnings(cc, tmp_path, rustc, source, other_width):
    write(tmp_path, {"a.rs": source})
    assert [cc(rustc, "--crate-type=lib", "--out-dir=.", f"--diagnostic-width={width}", "a.rs")
            for width in (80, 20, 80)] == ["miss", other_width, "source"]


def test_random_steps(ingot, server, machine, tmp_path, rustc):
    crate = Crate(tmp_path, random.Random(SEED), rustc)
    machines = [machine(), machine()]
    outcomes = collections.Counter()
    for number in range(STEPS):
        print(number, crate.step())
        env = {name: crate.fill(value, crate.root) for name, value in crate.variables.items()}
        outcomes[compare(ingot, server, crate.root / "out", *crate.command(),
                         env={**env, **crate.dice.choice(machines)})] += 1
    print(outcomes)
    assert min(outcomes["source"], outcomes["miss"]) > STEPS / 10
