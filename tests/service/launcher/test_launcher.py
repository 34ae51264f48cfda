"""How `ingot cc` behaves: its two keys, its fallbacks, and its reports."""

import subprocess

import grpc
import pytest
from launching import CC, compare, launch, write

from service.support import frozen_workers


def test_source_key_then_bitcode_key(cc, tmp_path):
    write(tmp_path, {"a.c": '#include "a.h"\nint f(void) { return N; }', "a.h": "#define N 1\n"})
    command = (CC, "-O2", "-c", "a.c", "-MD")
    assert [cc(*command), cc(*command)] == ["miss", "source"]
    write(tmp_path, {"a.h": "#define N 1\nint unused(void);\n"})
    assert [cc(*command), cc(*command)] == ["bitcode", "source"]
    write(tmp_path, {"a.h": "#define N 2\n"})
    assert cc(*command) == "miss"
    write(tmp_path, {"a.h": "#define N 1\n"})
    assert cc(*command) == "source"


@pytest.mark.parametrize("flags", [
    "-Wall", "-Wall -fcolor-diagnostics", "-Wall -lm", "-MMD -MP -MF deps/x.d -MT target",
    "-Wp,-MD,deps/y.d", "-MD -o deps/other.o", "-include stddef.h -D X=1 -x c++", "@flags.rsp"])
def test_messages_and_files_are_replayed(cc, tmp_path, flags):
    write(tmp_path, {
        "a.c": '#include "with space.h"\nint f(void) { int unused; return N; }',
        "with space.h": "#ifndef N\n#define N 1\n#endif\n", "deps/keep": "",
        "flags.rsp": "\ufeff-Wall '-DN=(3 + 4)'\r\n@more.rsp",
        "more.rsp": '-MD -o "a b".o -DM=\\"'})
    assert [cc(CC, "-c", "a.c", *flags.split()) for _ in "12"] == ["miss", "source"]


@pytest.mark.parametrize("flags, expected", [
    ("-g", "bitcode"), ("-O2 -g -gsplit-dwarf", "bitcode"), ("-g -gembed-source", "miss"),
    ("-g -gz", "miss"), ("-g -flto", "miss")])
def test_checksums_of_sources_are_not_in_the_key(cc, tmp_path, flags, expected):
    write(tmp_path, {"a.c": '#include "a.h"\n#include "b.h"\nint f(A a) { B b = a; return b; }',
                     "a.h": "typedef int A;", "b.h": "typedef long B;"})
    command = (CC, *flags.split(), "-c", "a.c")
    assert cc(*command) == "miss"
    write(tmp_path, {"a.h": "typedef int A; // Changed.", "b.h": "typedef long B; int g(void);"})
    assert [cc(*command), cc(*command)] == [expected, "source"]


def test_a_response_file_is_keyed_by_its_content(cc, tmp_path):
    for value in "12":
        write(tmp_path, {"a.c": "int n = N;", "flags": f"-c a.c -DN={value}"})
        assert cc(CC, "@flags") == "miss"


@pytest.mark.parametrize("shadow", ["first/n.h", "missing/n.h", "n.h"])
def test_a_new_header_shadows_an_old_one(cc, tmp_path, shadow):
    write(tmp_path, {"a.c": '#include "n.h"\nint n = N;', "last/n.h": "#define N 1", "first/x": ""})
    command = (CC, "-Ifirst", "-Imissing", "-Ilast", "-c", "a.c")
    assert [cc(*command), cc(*command)] == ["miss", "source"]
    write(tmp_path, {shadow: "#define N 2"})
    assert cc(*command) == "miss"


def test_has_include_and_the_environment(cc, tmp_path):
    write(tmp_path, {"x/x.h": "", "a.c": "".join(
        f"#if __has_include(<{name}.h>)\nint {name};\n#endif\n" for name in "xy")})
    assert cc(CC, "-c", "a.c") == "miss"
    assert cc(CC, "-c", "a.c", env={"CPATH": "x"}) == "miss"
    write(tmp_path, {"x/y.h": ""})
    assert cc(CC, "-c", "a.c", env={"CPATH": "x"}) == "miss"


def test_two_names_of_one_header(cc, tmp_path):
    header = "#pragma once\n+ 1\n"
    write(tmp_path, {"a.c": 'int n = 0\n#include "a.h"\n#include "b.h"\n;', "a.h": header,
                     "b.h": header})
    assert cc(CC, "-c", "a.c") == "miss"
    (tmp_path / "b.h").unlink()
    (tmp_path / "b.h").symlink_to("a.h")
    assert cc(CC, "-c", "a.c") == "miss"


@pytest.mark.parametrize("macro", ["__TIME__", "__DATE__", "__TIME ## STAMP__"])
def test_the_time_is_never_a_source_hit(cc, tmp_path, macro):
    write(tmp_path, {"a.c": f"#define NOW {macro}\nint size = sizeof NOW;"})
    assert [cc(CC, "-c", "a.c") for _ in "12"] == ["miss", "bitcode"]


def test_a_source_that_changes_during_the_compile(ingot, start_daemon, tmp_path):
    daemon = start_daemon()
    write(tmp_path, {"a.c": "int n = 1;", "warm.c": ""})
    compare(ingot, daemon.address, tmp_path, CC, "-c", "warm.c")
    # The front end has read the old text by the time that the job reaches the stopped workers.
    with frozen_workers(daemon):
        running = subprocess.Popen([ingot.path, "cc", "--server", daemon.address, CC, "-c", "a.c"],
                                   cwd=tmp_path, env=ingot.environment)
        daemon.wait_for_metric("ingot_workers", lambda busy: busy == 1, state="busy")
        write(tmp_path, {"a.c": "int n = 2;"})
    assert running.wait(60) == 0
    assert compare(ingot, daemon.address, tmp_path, CC, "-c", "a.c") == "miss"


@pytest.mark.parametrize("reason, command", [
    ("not-clang", "./other -c a.c"),
    ("compile-error", "gcc -c broken.c"),
    ("compile-error", f"{CC} -c broken.c"),
    ("compile-error", f"{CC} -c absent.c"),
    ("compile-error", f"{CC} -c a.c -fno-such-flag"),
    ("compile-error", f"{CC} -c a.c -Wall -Werror"),
    ("not-a-compile", f"{CC} -c a.c b.c"),
    ("not-a-compile", f"{CC} -shared -nostdlib a.c -o linked.o"),
    ("not-understood", f"{CC} -c a.c -MJ commands.d"),
    ("not-understood", "gcc -c a.c -save-temps"),
    ("unsupported-flag", "g++ -std=c++20 -fmodules-ts -xc++ -c a.c"),
    ("unsupported-flag", f"{CC} -fmodules -c a.c"),
    ("special-file", "gcc -c kernel.c"),
])
def test_fallbacks(cc, tmp_path, reason, command):
    write(tmp_path, {"a.c": "static int unused;", "b.c": "", "broken.c": "int n =",
                     "kernel.c": '#if __has_include("/proc/version")\n#endif',
                     "other": f'#!/bin/sh\nexec {CC} "$@"\n'})
    (tmp_path / "other").chmod(0o755)
    assert cc(*command.split()) == reason


def test_standard_streams_and_failed_writes(ingot, server, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    launch = ("cc", "--server", server, CC)
    piped = ingot(*launch, "-xc", "-c", "-", "-o", "-", input=b"int piped;", text=False)
    assert piped.stdout.startswith(b"\x7fELF") and b"piped" in piped.stdout
    ingot(*launch, "-xc", "-c", "-", "-o", tmp_path / "a.o", input="int piped;")
    assert b"piped" in (tmp_path / "a.o").read_bytes()
    failed = ingot(*launch, "-c", "a.c", "-o", "absent/a.o", cwd=tmp_path, status=1)
    assert "unable to open output file 'absent/a.o'" in failed.stderr
    assert "cannot run no-such-compiler" in ingot("cc", "no-such-compiler", status=127).stderr
    ingot("cc", status=2)
    ingot("cc", "--no-such-flag", CC, status=2)


def test_without_a_server(ingot, tmp_path):
    write(tmp_path, {"a.c": "int alone;"})
    assert [compare(ingot, "", tmp_path, CC, "-c", "a.c") for _ in "12"] == ["miss", "source"]


@pytest.mark.parametrize("argument", [
    "-fpass-plugin=plugin.so", "-load", "-mllvm", "-fprofile-instrument-use-path=profile",
    "-fsanitize-coverage-allowlist=list", "-fthinlto-index=index", "-Iheaders", "@flags"])
def test_the_server_refuses_arguments_off_its_list(ingot, daemon, rpc, tmp_path, argument):
    write(tmp_path, {"a.c": "int n;"})
    explained = ingot("cc", "--explain", "--no-cache", "--server", daemon.address, CC, "-c", "a.c",
                      cwd=tmp_path)
    version = explained.stderr.split("key clang: ")[1].splitlines()[0]
    subprocess.run([CC, "-c", "-emit-llvm", "a.c"], cwd=tmp_path, check=True)
    request = rpc.messages.CompileRequest(
        inputs=[{"name": "a.bc", "content": (tmp_path / "a.bc").read_bytes()}],
        options={"clang": {"version": version, "arguments": [b"-emit-obj"]}})
    with grpc.insecure_channel(daemon.address) as channel:
        call = rpc.stubs.CompilerStub(channel).Compile
        assert call(request).artifacts[0].content.startswith(b"\x7fELF")
        request.options.clang.arguments.append(argument.encode())
        with pytest.raises(grpc.RpcError, match=f"does not take the argument {argument}"):
            call(request)
        request.options.clang.version = "clang version 1.0"
        with pytest.raises(grpc.RpcError, match="not clang version 1.0"):
            call(request)


def test_explain_shows_what_differs(ingot, server, repository, tmp_path):
    def explain(name, value):
        root = write(tmp_path / name, {"a.c": '#include "n.h"\nint n = N;',
                                       "n.h": f"#define N {value}"})
        return ingot("cc", "--explain", "--server", server, CC, "-c", root / "a.c",
                     cwd=root).stderr.splitlines()

    first = explain("first", 1)
    assert set(explain("second", 1)) < set(first)
    assert [line.rsplit(" ", 1)[0] for line in explain("third", 2) if line not in first] == [
        "source path: <root>/n.h", "key input: FORMAT_LLVM_BITCODE", "key:"]

    low, high = (ingot("compile", repository / "examples/fib.ing", "-o", tmp_path / "fib.o", level,
                       "--explain", "--server", server).stderr.splitlines()
                 for level in ("-O0", "-O1"))
    assert {line.split(":")[0] for line in low if line not in high and line.startswith("key")} == {
        "key options", "key resolved", "key"}


def test_stats(ingot, server, tmp_path):
    write(tmp_path, {"a.c": "int n;"})
    where = ("--server", server, "--cache-dir", tmp_path / "cache")
    outcomes = [launch(ingot, tmp_path, *where, *command, "a.c") for command in
                3 * [(CC, "-c")] + [("gcc", "-c"), ("gcc", "-fsyntax-only")]]
    assert outcomes == ["miss", "source", "source", "miss", "not-a-compile"]
    assert ["not-a-compile", "1"] in map(str.split, ingot("stats", *where).stdout.splitlines())
    stats = ingot.json("stats", "--zero", *where)
    assert (stats["hits_by_tier"], stats["misses"]) == ({"local": 2}, 2)
    assert (stats["servers"][server]["hits"], stats["servers"][server]["misses"]) == (0, 1)
    assert stats["seconds_saved"] > 0
    assert (stats["source_hits"], stats["local_fallbacks_by_reason"]) == (2, {"not-a-compile": 1})
    assert ingot.json("stats", *where)["hits"] == 0
