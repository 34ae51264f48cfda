"""After each random change to a build, `ingot cc` does exactly what the compiler does.

The variables STEPS and SEED set the number of steps and their seed.
"""

import collections
import os
import random
import shutil

import pytest
from launching import CC, CXX, WATCHED, compare, write

STEPS = int(os.environ.get("STEPS", 120))
SEED = int(os.environ.get("SEED", 1))
# The first starts the name of the second, and the third is of another length.
CHECKOUTS = ["one", "one-more", "far/away/and/longer"]

# In these texts, {root} is the checkout's own path, {one} always the first's and {above} its
# parent. The first choice of each is the usual one. There are few, so that states recur and hit.
SOURCE = '#include "local.h"\n#include <found.h>\n#include "twin.h"\nint value = LOCAL + FOUND;\n'
FILES = {
    "src/a.c": [SOURCE + ending for ending in [
        "", "/* a comment */", "static int unused;", "int broken = ;",
        "const char *name = __FILE__;", "int size = sizeof __FILE__;",
        "const char *f(void) { return __builtin_FILE(); }",
        '#line 7 "{one}/grammar.y"\nconst char *origin = __FILE__;',
        '#include "{one}/first/found.h"', "#include <one/src/local.h>",
        "#if __has_include(<extra.h>)\nint extra;\n#endif",
        '#if __has_embed("data") == __STDC_EMBED_FOUND__\n'
        'char data[] = {\n#embed "data"\n};\n#endif',
        '#include "{root}/second/other.h"', '__asm__(".incbin \\"../src/data\\"");',
        "#ifdef WHERE\nint far = sizeof WHERE;\n#endif",
        "const char *stamp = __TIMESTAMP__;", '#pragma GCC dependency "local.h"',
        '__asm__(".print \\"assembled\\"");', "#warning look here",
        "int f(int n) {\n#pragma omp target\n  n++;\n  return n;\n}"]],
    "src/local.h": [f"#pragma once\n#undef LOCAL\n#define LOCAL {n}\nstatic int once = {n};\n"
                    for n in (1, 2)],
    "src/twin.h": ["", "int twin;"],
    "src/data": ["", "a", "bytes"],
    "first/found.h": [
        "#undef FOUND\n#define FOUND 10\n", "#undef FOUND\n#define FOUND sizeof __FILE__\n",
        "#if __has_include_next(<found.h>)\n#include_next <found.h>\n"
        "#else\n#define FOUND 5\n#endif"],
    "second/found.h": ["#define FOUND 20\n", "#define FOUND 30\n"],
    "second/other.h": ["", "#define FOUND 40\n"],
    "flags.cfg": ["-DCONFIGURED", "-I{one}/second", "-I<CFGDIR>/second", "-O2", "-Wall -Wextra"],
    "flags.rsp": ["-DLISTED", '-I "" -O1', "-I{root}/second", "\ufeff-O2\r\n-Wall\r\n"],
}
PLACES = [*FILES, "src/found.h", "first/extra.h", "second/extra.h", "src/Local.h",
          "first", "second"]
FLAGS = [
    "-O2", "-g", "-Wall", "-Werror -Wunused", "-MP", "-MT {root}/target", "-MMD", "-fPIC", "-m32",
    "-fopenmp", "-g -gsplit-dwarf", "-fsanitize=address", "-fcolor-diagnostics", "-march=native",
    "-ffile-prefix-map={root}=.", "-g -ffile-prefix-map={root}=.", "-ffile-prefix-map={one}=/one",
    "-g -fdebug-prefix-map={root}/build={above}", "-g -fdebug-compilation-dir=.", "-I{above}",
    "-I{one}/second", "-include {root}/second/other.h", '-DWHERE="{root}"', "--config=../flags.cfg",
    "--config={root}/flags.cfg", "@../flags.rsp", "--target=aarch64-linux-gnu", "-flto=thin",
    "-g -gz", "-isystem {root}/second", "-fstack-usage", "-g3 -ffile-prefix-map={root}=."]
VARIABLES = [("CPATH", "{root}/second"), ("CPATH", "{one}"), ("C_INCLUDE_PATH", "../second"),
             ("SOURCE_DATE_EPOCH", "86400"), ("TZ", "Asia/Tokyo"), ("COLUMNS", "30"),
             ("PWD", "{root}/build/../build"), ("PWD", "."), ("UNREAD", "1")]


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


class Build:
    """Three checkouts and one command. Each method of STEP_WEIGHTS is one kind of change."""

    STEP_WEIGHTS = {"change_checkout": 9, "edit": 4, "change_flag": 4, "start_over": 2, "link": 1.5,
                    "move": 1, "touch": 1, "change_variable": 1, "change_style": 0.5}

    def __init__(self, folder, dice, drivers):
        self.folder, self.dice, self.drivers = folder, dice, drivers
        self.roots = [folder / name for name in CHECKOUTS]
        self.root = self.roots[0]
        self.start_over()

    def fill(self, text, root):
        for mark, path in (("root", root), ("one", self.roots[0]), ("above", self.folder)):
            text = text.replace(f"{{{mark}}}", str(path))
        return text

    def some_roots(self):
        """Mostly all, as after a pull."""
        return self.roots if self.dice.random() < 0.7 else [self.dice.choice(self.roots)]

    def start_over(self):
        self.flags, self.variables = [], {}
        self.compiler, self.has_full_paths = [self.drivers[0]], True
        for root in self.roots:
            remove(root)
            write(root, {"build/keep": "", **{name: texts[0] for name, texts in FILES.items()}})

    def change_checkout(self):
        self.root = self.dice.choice([root for root in self.roots if root != self.root])
        return self.root.name

    def edit(self):
        name = self.dice.choice(["src/a.c"] * 6 + list(FILES))
        text = self.dice.choice(FILES[name])
        for root in self.some_roots():
            if (root / name).parent.is_dir():
                remove(root / name)
                write(root, {name: self.fill(text, root)})
        return name, text

    def two_places(self):
        """Both are files or both folders, and neither is the source."""
        old = self.dice.choice(PLACES[1:])
        return old, self.dice.choice([new for new in PLACES[1:]
                                      if new != old and (new.isalpha() == old.isalpha())])

    def relocate(self, action):
        old, new = self.two_places()
        for root in self.some_roots():
            if (root / old).exists() and (root / new).parent.is_dir():
                if (root / old).resolve() != (root / new).resolve():
                    remove(root / new)
                    action(root / old, root / new)
        return old, new

    def move(self):
        return self.relocate(os.rename)

    def link(self):
        is_hard = self.dice.random() < 0.3
        return is_hard, self.relocate(lambda old, new: new.hardlink_to(old.resolve())
                                      if is_hard and old.is_file() else new.symlink_to(old))

    def touch(self):
        path = self.root / self.dice.choice(["src/a.c", "src/local.h"])
        if path.exists():
            os.utime(path, (0, self.dice.choice([1e9, 1.5e9, 2e9])))
        return path.name

    def change_flag(self):
        self.flags = [*self.flags[-1:], self.dice.choice(FLAGS)]
        return self.flags

    def change_variable(self):
        self.variables = dict([self.dice.choice(VARIABLES)])
        return self.variables

    def change_style(self):
        self.compiler = self.dice.choice([[self.drivers[0]], [self.drivers[1], "-xc++"]])
        self.has_full_paths = self.dice.random() < 0.5
        return self.compiler, self.has_full_paths

    def step(self):
        kind, = self.dice.choices(list(self.STEP_WEIGHTS), list(self.STEP_WEIGHTS.values()))
        return kind, getattr(self, kind)()

    def command(self):
        top = "{root}" if self.has_full_paths else ".."
        words = f"{' '.join(self.flags)} -I{top}/first -I{top}/second -MD -c {top}/src/a.c -o a.o"
        return [*self.compiler, *self.fill(words, self.root).split()]

    def environment(self):
        return {name: self.fill(value, self.root) for name, value in self.variables.items()}


@pytest.mark.parametrize("drivers", [(CC, CXX), *WATCHED.items()], ids=lambda drivers: drivers[0])
def test_random_steps(ingot, server, machine, tmp_path, drivers):
    build = Build(tmp_path, random.Random(SEED), drivers)
    machines = [machine(), machine()]
    outcomes = collections.Counter()
    for number in range(STEPS):
        print(number, *build.step())
        env = {**build.environment(), **build.dice.choice(machines)}
        outcomes[compare(ingot, server, build.root / "build", *build.command(), env=env)] += 1
    print(outcomes)
    # A launcher that left everything to the compiler would pass the comparisons too.
    assert min(outcomes["source"], outcomes["miss"]) > STEPS / 10
