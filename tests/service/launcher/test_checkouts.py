"""Checkouts at different paths share a result exactly when their paths cannot have reached it."""

import pytest
from launching import CC, CXX, WATCHED, write

CONVERSION = """
struct Size { int n; template <typename T> constexpr operator T() {
  n = sizeof __func__; return {}; } };
struct { int x; } unnamed;
constexpr int f() { Size size{}; decltype(unnamed) made = size; return size.n + made.x; }
constexpr int k = f(); int n = k;"""


def in_checkouts(cc, tmp_path, files, flags, second=None, order=1, env=None, compiler=CXX):
    """Compiles the same files at two paths as CMake would, and returns the second outcome. In the
    texts, {root} is each checkout's own path, and {short} always that of the same one."""
    for name, changes in (("short", {}), ("rather/longer", second or {}))[::order]:
        root = tmp_path / name

        def fill(text):
            for mark, path in (("root", root), ("above", tmp_path), ("short", tmp_path / "short")):
                text = text.replace(f"{{{mark}}}", str(path))
            return text
        texts = {"include/n.h": "#define N 1\n", "build/keep": "", **files, **changes}
        write(root, {path: fill(text) for path, text in texts.items()})
        result = cc(compiler, *fill(flags).split(), f"-I{root}/include", "-MD", "-MP", "-c",
                    root / "src/a.cc", "-o", "a.o", folder=root / "build",
                    env={name: fill(value) for name, value in (env or {}).items()})
    return result


@pytest.mark.parametrize("source, flags, expected", [
    ("int n = N;", "-O2", "source"),
    ("#include <vector>\nint n = N;", "-O2", "source"),
    ("#pragma once\nconst char* f() { return __func__; }", "-w", "source"),
    ("auto name = __FILE_NAME__;", "", "source"),
    ("int n = N;", "-O2 -g -ffile-prefix-map={root}=.", "source"),
    ("int n = N;", "-isystem {root}/system -MT {root}/build/a.o", "source"),
    ("int n = N;", "--sysroot={root}/sdk", "source"),
    ("auto name = __FILE__;", "-ffile-prefix-map={root}=.", "source"),
    ("auto name = __builtin_FILE();", "-ffile-prefix-map={root}=.", "source"),
    ("static int unused;", "-Wall", "bitcode"),
    ("int n = N;", "-O2 -g", "miss"),
    ("int n = N;", "-g -ffile-prefix-map={above}=.", "miss"),
    ("int n = N;", "-g -fdebug-compilation-dir={above}", "miss"),
    ("int n = N;", "-g -fdebug-prefix-map={root}/build={above}", "miss"),
    ("int n = N;", "-fsanitize=address", "miss"),
    ("int n = N;", "--target=powerpc64le-linux-gnu", "miss"),
    ("auto name = __FILE__;", "", "miss"),
    ("int n = sizeof __FILE__;", "", "miss"),
    ("int n = sizeof __BASE_FILE__;", "", "miss"),
    ("int n = __builtin_strlen(__builtin_FILE());", "", "miss"),
    ('[[clang::annotate("a")]] int n;', "", "miss"),
    ("constexpr int f(auto) { return sizeof __PRETTY_FUNCTION__; } int n = f([] {});",
     "-std=c++20", "miss"),
    ("constexpr int f(auto) { return sizeof __FUNCSIG__; } int n = f([] {});",
     "-std=c++20 -fms-extensions", "miss"),
    ("int f(struct { int x; }* p) { return sizeof __PRETTY_FUNCTION__; }", "-xc -w", "miss"),
    pytest.param(CONVERSION, "-std=c++20", "miss", id="conversion"),
    ("int n = sizeof DATA;", '-DDATA="{root}/data"', "miss"),
])
def test_checkouts_share_what_is_equal(cc, tmp_path, source, flags, expected):
    assert in_checkouts(cc, tmp_path, {"src/a.cc": f"#include <n.h>\n{source}"}, flags) == expected


@pytest.mark.parametrize("compiler", WATCHED.values())
@pytest.mark.parametrize("source, flags, expected", [
    ("#include <cstdio>\nint n = N;", "-O2", "source"),
    ("int n = N;", "-O2 -g -ffile-prefix-map={root}=.", "source"),
    ("int n = N;", "-g -gz -gsplit-dwarf -ffile-prefix-map={root}=.", "source"),
    ("auto name = __FILE__;", "-ffile-prefix-map={root}=.", "source"),
    ("static int unused;", "-Wall -MT {root}/build/a.o", "source"),
    ("int n = N;", '-DDATA="{root}/data"', "source"),
    ('#include "{root}/include/n.h"\nint n = N;', "", "source"),
    ("int n = N;", "-g -gz", "miss"),
    ("int n = N;", "-g -gz -ffile-prefix-map={above}=.", "miss"),
    ("int n = N;", "-fsanitize=address", "miss"),
    ("int n = sizeof __FILE__;", "", "miss"),
    ("int n = __builtin_strlen(__builtin_FILE());", "-O1", "miss"),
    ("int n = sizeof DATA;", '-DDATA="{root}/data" -ffile-prefix-map={root}=.', "miss"),
    ('#define DATA "{root}"\nint n = sizeof DATA;', "-ffile-prefix-map={root}=.", "miss"),
    ('int n = sizeof "{root}";', "-ffile-prefix-map={root}=.", "miss"),
    ('#line 1 "{short}/a.y"\nint n = sizeof __FILE__;', "-ffile-prefix-map={root}=.", "miss"),
])
def test_checkouts_share_a_watched_compile(cc, tmp_path, compiler, source, flags, expected):
    files = {"src/a.cc": f"#include <n.h>\n{source}"}
    assert in_checkouts(cc, tmp_path, files, flags, compiler=compiler) == expected


@pytest.mark.parametrize("include, flags, env", [
    ('"{short}/include/n.h"', "", {}),
    ("<short/include/n.h>", "-I{above}", {}),
    ('"{above}/outer.h"', "", {}),
    ("<include/n.h>", "", {"CPATH": "{short}"}),
    ("<short/include/n.h>", "", {"CPATH": "{above}"}),
])
def test_a_full_path_stays_put_when_watched(cc, tmp_path, include, flags, env):
    """The second checkout reads the first's header, which no longer equals its own."""
    write(tmp_path, {"outer.h": '#include "short/include/n.h"'})
    files = {"src/a.cc": f"#include {include}\nint n = N;"}

    def compile_and_edit(*command, **options):
        result = cc(*command, **options)
        write(tmp_path, {"short/include/n.h": "#define N 2\n"})
        return result
    assert in_checkouts(compile_and_edit, tmp_path, files, flags, env=env, compiler="g++") == "miss"


@pytest.mark.parametrize("compiler", [CC, *WATCHED])
def test_a_build_far_from_its_sources(cc, tmp_path, compiler):
    outcomes = []
    for sources, build in (("app", "app-build"), ("src/other", "src/other-build")):
        sources = write(tmp_path / sources, {"CMakeLists.txt": "", "lib/a.c": "#include <made.h>"})
        build = write(tmp_path / build, {"CMakeCache.txt": "", "made.h": "int n;", "lib/keep": ""})
        outcomes.append(cc(compiler, "-g", f"-ffile-prefix-map={sources}=.", f"-I{build}", "-MD",
                           f"-ffile-prefix-map={build}=build", "-c", sources / "lib/a.c",
                           folder=build / "lib"))
    assert outcomes == ["miss", "source"]


def test_checkouts_that_differ_in_a_header(cc, tmp_path):
    assert in_checkouts(cc, tmp_path, {"src/a.cc": "#include <n.h>\nint n = N;"}, "-O2",
                        {"include/n.h": "#define N 2\n"}) == "miss"


@pytest.mark.parametrize("include, flags, env", [
    ('"{short}/include/n.h"', "", {}),
    ("<short/include/n.h>", "-I{above}", {}),
    ('"{above}/outer.h"', "", {}),
    ("<n.h>", "--config=../flags.cfg", {}),
    ("<include/n.h>", "", {"CPATH": "{short}"}),
    ("<include/n.h>", "-iprefix {above}/sh -iwithprefix ort", {}),
])
def test_a_full_path_stays_put(cc, tmp_path, include, flags, env):
    """The header that the second checkout reads is the first's, which has changed."""
    write(tmp_path, {"outer.h": '#include "short/include/n.h"'})
    files = {"src/a.cc": f"#include {include}\nint n = N;", "flags.cfg": "-I{short}/include"}
    assert in_checkouts(cc, tmp_path, files, flags, env=env) == "bitcode"
    changed = {**files, "include/n.h": "#define N 2\n"}
    assert in_checkouts(cc, tmp_path, changed, flags, {"include/n.h": "#define N 1\n"},
                        env=env) == "bitcode"


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("source, flags", [
    ('#line 1 "{short}/grammar.y"\nauto name = __FILE__;', "-ffile-prefix-map={root}=."),
    ('#line 1 "{short}/src/a.cc"\nauto name = __FILE__;', "-ffile-prefix-map={root}=."),
    ('# 1 "{short}/grammar.y" 1\nint n;', "-w -g -ffile-prefix-map={root}=."),
    ('#include "{short}/include/name.h"', "-ffile-prefix-map={root}=."),
    ("auto name = __FILE__;", "-ffile-prefix-map={root}=. --config=../flags.cfg"),
])
def test_a_prefix_map_meets_a_fixed_path_in_one_checkout(cc, tmp_path, source, flags, order):
    write(tmp_path, {"short/include/name.h": "auto name = __FILE__;"})
    files = {"src/a.cc": source, "flags.cfg": "-ffile-prefix-map={short}/src=sources"}
    assert in_checkouts(cc, tmp_path, files, flags, order=order) == "miss"


def test_a_root_that_starts_the_name_of_another_folder(cc, tmp_path):
    write(tmp_path, {"short-cut/name.h": "auto name = __FILE__;"})
    files = {"src/a.cc": '#include "{short}-cut/name.h"'}
    assert in_checkouts(cc, tmp_path, files, "-ffile-prefix-map={root}=.", order=-1) == "miss"


def test_openmp_names_regions_after_the_inode(cc, tmp_path):
    region = "int f(int n) {\n#pragma omp %s\n  n += 1;\n  return n;\n}"
    assert in_checkouts(cc, tmp_path, {"src/a.cc": region % "parallel"}, "-fopenmp") == "source"
    assert in_checkouts(cc, tmp_path, {"src/a.cc": region % "target"}, "-fopenmp") == "miss"


def test_explain_says_what_binds_a_result(ingot, server, tmp_path):
    write(tmp_path, {"a.c": "int n = sizeof __FILE__;"})
    explained = ingot("cc", "--explain", "--server", server, CC, "-c", tmp_path / "a.c",
                      cwd=tmp_path)
    assert "source bound-by: __FILE__\n" in explained.stderr


def test_gcc_names_a_system_header_by_its_shorter_path(cc, tmp_path):
    """The way up from the build folder is longer than the first root, and shorter than the last."""
    depth = len(str(tmp_path)) // 3 + 3
    up, outcomes = "../" * depth, []
    for root in (tmp_path / name for name in ("a", "b", "long" * 8, "LONG" * 8)):
        build = root.joinpath(*"d" * depth)
        write(root, {"system/n.h": "const char* name = __FILE__;", "a.c": "#include <n.h>"})
        build.mkdir(parents=True)
        outcomes.append(cc("gcc", f"-ffile-prefix-map={root}=.", "-isystem", f"{up}system", "-MD",
                           "-c", f"{up}a.c", folder=build))
    assert outcomes == ["miss", "source", "miss", "source"]


def test_system_headers_beside_the_build_folder(cc, tmp_path):
    files = {"meson.build": "", "system/n.h": "", "a.c": "#include <n.h>", "build/keep": ""}
    assert [cc("gcc", "-isystem../system", "-fmessage-length=0", "-MD", "-c", "../a.c",
               folder=write(tmp_path / name, files) / "build")
            for name in ("one", "other")] == ["miss", "source"]


def test_a_project_in_a_folder_that_is_named_like_the_library(cc, tmp_path):
    source = "template <class F> int f(F) { return sizeof __PRETTY_FUNCTION__; } int n = f([] {});"
    assert in_checkouts(cc, tmp_path / "include/c++", {"src/a.cc": source},
                        "-ffile-prefix-map={root}=.", compiler="clang++-14") == "miss"
