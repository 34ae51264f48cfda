"""The `ingot` command, with the service in its own process and in a daemon."""

import fcntl
import os
import platform
import pty
import select
import signal
import socket
import struct
import subprocess
import termios

import pytest
from service.support import frozen_workers, program, unused_address, write

HOST = f"{platform.machine()}-linux-gnu"
ELF_MACHINES = {"x86_64-linux-gnu": 62, "aarch64-linux-gnu": 183, "riscv64-linux-gnu": 243}


@pytest.fixture(params=["in-process", "daemon"])
def where(request, tmp_path):
    if request.param == "daemon":
        return ["--server", request.getfixturevalue("daemon").address]
    return ["--cache-dir", tmp_path / "cache"]


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "answer.ing", program(42))


def test_compile_reports_a_miss_and_then_a_hit(ingot, where, tmp_path):
    source, out = write(tmp_path / "a.ing", program(1, functions=3)), tmp_path / "out.o"
    first = ingot.json("compile", source, "-o", out, *where)
    content = out.read_bytes()
    assert first["cache"] == "miss" and first["functions"] == {"total": 4, "reused": 0}
    assert first["artifacts"] == [{"target": HOST, "path": str(out), "bytes": len(content)}]
    assert {"parse", "shrink", "layout", "llvm-codegen"} <= {p["name"] for p in first["passes"]}
    assert all(p["wall_seconds"] >= 0 and p["cpu_seconds"] >= 0 for p in first["passes"])

    out.unlink()
    second = ingot.json("compile", source.rename(tmp_path / "moved.ing"), "-o", out, *where)
    assert (second["cache"], second["passes"], out.read_bytes()) == ("hit", [], content)


def test_an_edit_reuses_the_other_functions(ingot, where, tmp_path):
    text = program(2, functions=5)
    ingot("compile", write(tmp_path / "a.ing", text), "-o", tmp_path / "a.o", *where)
    edited = write(tmp_path / "b.ing", text.replace("fmul", "fadd", 1))
    report = ingot.json("compile", edited, "-o", tmp_path / "warm.o", *where)
    assert (report["cache"], report["functions"]) == ("partial", {"total": 6, "reused": 5})
    cold = ingot.json("compile", edited, "-o", tmp_path / "cold.o", "--no-cache", *where)
    assert cold["cache"] == "miss"
    assert (tmp_path / "warm.o").read_bytes() == (tmp_path / "cold.o").read_bytes()


def test_no_cache_writes_nothing(ingot, source, tmp_path):
    ingot("compile", source, "-o", tmp_path / "a.o", "--no-cache", "--cache-dir", tmp_path / "c")
    assert not (tmp_path / "c").exists()


def test_the_default_cache_is_in_the_xdg_folder(ingot, source, tmp_path):
    ingot("compile", source, cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path / "xdg")})
    assert (tmp_path / "answer.o").exists() and (tmp_path / "xdg/ingot/v1").is_dir()


def test_the_server_can_come_from_the_environment(ingot, daemon, source, tmp_path):
    before = daemon.metric("ingot_requests_total")
    ingot("compile", source, "-o", tmp_path / "a.o", env={"INGOT_SERVER": daemon.address})
    assert daemon.metric("ingot_requests_total") == before + 1


def test_several_targets_and_inputs_go_to_a_folder(ingot, where, source, tmp_path):
    other = write(tmp_path / "other.ing", program(3))
    targets = [word for triple in ELF_MACHINES for word in ("--target", triple)]
    report = ingot.json("compile", source, other, "-o", tmp_path / "out", *targets, *where)
    assert [p["name"] for p in report["passes"]].count("layout") == 2
    assert len(report["artifacts"]) == 6
    for stem in ("answer", "other"):
        for triple, machine in ELF_MACHINES.items():
            assert (tmp_path / f"out/{stem}-{triple}.o").read_bytes()[18] == machine


def test_emit_shows_the_code(ingot, where, source):
    assert "ingot_print_i64" in ingot("compile", source, "--emit", "asm", *where).stdout
    assert "define " in ingot("compile", source, "--emit", "llvm", *where).stdout


def test_native_is_resolved_by_the_client(ingot, daemon, source):
    assert ingot("run", source, "--cpu", "native", "--server", daemon.address).stdout == "42"


def test_time_passes_says_when_the_times_are_old(ingot, source, tmp_path):
    arguments = ["compile", source, "-o", tmp_path / "a.o", "--time-passes",
                 "--cache-dir", tmp_path]
    first, second = ingot(*arguments).stderr, ingot(*arguments).stderr
    assert "shrink" in first and "hit" not in first
    assert second.startswith("Cache hit") and second.endswith(first)


def test_build_links_c_files_and_libraries(ingot, where, tmp_path):
    source = write(tmp_path / "main.ing", (
        "foreign @answer() -> i32\nentry @main\n"
        "func @main() -> i32 {\n  %x = ccall @answer()\n  return %x\n}\n"))
    glue = write(tmp_path / "glue.c", (
        "#include <ingot/runtime.h>\nint half(void);\nint answer(void) { return 2 * half(); }\n"))
    write(tmp_path / "half.c", "int half(void) { return 21; }\n")
    subprocess.run("cc -c half.c && ar rc libhalf.a half.o", shell=True, cwd=tmp_path, check=True)
    for extra in (["-L", ".", "-lhalf"], ["half.o", "--static"], ["libhalf.a"]):
        ingot("build", *extra, source, glue, *where, cwd=tmp_path)
        assert subprocess.run([tmp_path / "main"]).returncode == 42
        (tmp_path / "main").unlink()

    failed = ingot("build", source, glue, *where, cwd=tmp_path, status=1)
    assert "half" in failed.stderr and not (tmp_path / "main").exists()


def test_a_missing_linker_names_its_package(ingot, source, tmp_path):
    result = ingot("build", source, "-o", tmp_path / "a", env={"PATH": str(tmp_path)}, status=3)
    assert "install the Debian package gcc" in result.stderr


def test_run_ends_as_the_program_does_and_leaves_nothing(ingot, where, tmp_path):
    (tmp_path / "tmp").mkdir()
    environment = {"TMPDIR": str(tmp_path / "tmp")}
    exits = write(tmp_path / "a.ing", "entry @main\nfunc @main() -> i32 {\n  return 7\n}\n")
    ingot("run", exits, *where, "--", "--json", "-x", env=environment, status=7)
    aborts = write(tmp_path / "b.ing",
                   "foreign @abort()\nentry @main\nfunc @main() {\n  ccall @abort()\n  return\n}\n")
    ingot("run", aborts, *where, env=environment, status=-signal.SIGABRT)
    assert not list((tmp_path / "tmp").iterdir())


def test_opt_converts_both_ways(ingot, where, source, tmp_path):
    text = ingot("opt", source, "--passes", "", *where).stdout
    assert "func @main" in text
    ingot("opt", source, "--passes", "", "-o", tmp_path / "a.ingpb", *where)
    assert ingot("opt", tmp_path / "a.ingpb", "--passes", "", *where).stdout == text
    assert ingot("opt", "-", "--format", "ing", "--passes", "", *where, input=text).stdout == text


def test_line_endings_and_byte_order_marks_change_nothing(ingot, where, source, tmp_path):
    saved = tmp_path / "saved.ing"
    saved.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    for path in (source, saved):
        ingot("compile", path, "--no-cache", *where, cwd=tmp_path)
    assert (tmp_path / "saved.o").read_bytes() == (tmp_path / "answer.o").read_bytes()


def test_bad_input_shows_its_line_and_keeps_the_old_output(ingot, where, tmp_path):
    write(tmp_path / "bad.ing", "func @f() -> i64 {\n  return %nowhere\n}\n")
    out = write(tmp_path / "out.o", "old")
    result = ingot("compile", "bad.ing", "-o", out, *where, cwd=tmp_path, status=1)
    assert result.stderr.startswith("bad.ing:2:10: error: ")
    assert "\n  return %nowhere\n" in result.stderr
    assert out.read_text() == "old" and not (tmp_path / "cache").exists()


@pytest.mark.parametrize("flags, words", [
    (["--target", "vax-dec-ultrix"], "aarch64-linux-gnu"),
    (["--cpu", "pentium9000"], "pentium9000"),
    (["--passes", "shrnk"], "shrink"),
    (["--pipeline", "O4"], "unknown pipeline"),
    (["-o", "no/such/folder/a.o"], "cannot write no/such/folder/a.o"),
    (["missing.ing"], "missing.ing: error: cannot read"),
])
def test_rejections_exit_1(ingot, where, source, tmp_path, flags, words):
    assert words in ingot("compile", source, *flags, *where, cwd=tmp_path, status=1).stderr
    assert not list(tmp_path.glob("*.o"))


def test_an_oversized_file_is_refused_unread(ingot, where, tmp_path):
    with open(tmp_path / "huge.ing", "wb") as huge:
        huge.truncate(600 << 20)
    result = ingot("compile", tmp_path / "huge.ing", *where, cwd=tmp_path, status=1)
    assert "limit of 512 MiB" in result.stderr


@pytest.mark.parametrize("arguments", [
    [], ["compyle"], ["compile"], ["compile", "answer.ing", "--fast"],
    ["compile", "answer.ing", "-O4"], ["compile", "answer.ing", "--emit", "pdf"],
    ["compile", "answer.ing", "--server", "nowhere"], ["compile", "notes.txt"],
    ["compile", "answer.ing", "-o", "./answer.ing"], ["build", "answer.ing", "-o", "answer.ing"],
    ["compile", "answer.ing", "--passes", "dce", "--pipeline", "O1"],
])
def test_wrong_usage_exits_2(ingot, source, tmp_path, arguments):
    write(tmp_path / "notes.txt", program())
    assert ingot(*arguments, cwd=tmp_path, status=2).stderr.startswith("ingot: error: ")
    assert source.read_text() == program()


def test_an_unreachable_server_exits_3(ingot, source, tmp_path):
    address = unused_address()
    result = ingot("compile", source, "--server", address, cwd=tmp_path, status=3)
    assert f"cannot reach {address}" in result.stderr and not (tmp_path / "answer.o").exists()


def test_a_silent_server_ends_at_the_timeout(ingot, source, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        result = ingot("compile", source, "--server", address, "--timeout", "300ms", cwd=tmp_path,
                       status=3)
    assert "deadline" in result.stderr.lower()


def test_output_goes_through_links_and_into_pipes(ingot, source, tmp_path):
    real = write(tmp_path / "real.o", "old")
    (tmp_path / "link.o").symlink_to(real)
    ingot("compile", source, "-o", tmp_path / "link.o")
    assert (tmp_path / "link.o").is_symlink() and real.read_bytes().startswith(b"\x7fELF")
    os.mkfifo(tmp_path / "pipe")
    writer = ingot.start("compile", source, "-o", tmp_path / "pipe")
    assert (tmp_path / "pipe").read_bytes() == real.read_bytes()
    assert writer.wait() == 0 and (tmp_path / "pipe").is_fifo()


def test_info_lists_what_the_service_has(ingot, where):
    text = ingot("info", *where).stdout
    assert all(word in text for word in ("LLVM 22", "shrink", "O2", "riscv64-linux-gnu", "512 MiB"))
    info = ingot.json("info", *where)
    assert {target["triple"] for target in info["targets"]} == set(ELF_MACHINES)


def test_a_terminal_shows_progress_and_is_left_clean(ingot, start_daemon, source, tmp_path):
    daemon = start_daemon("--threads", 1)
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    shown = b""
    with frozen_workers(daemon):
        client = subprocess.Popen(
            [ingot.path, "compile", source, "--server", daemon.address], cwd=tmp_path,
            stderr=theirs, env={**ingot.environment, "TERM": "xterm"})
        while b"answer.ing: codegen 0/" not in shown:
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 4096)
    assert client.wait() == 0
    while select.select([ours], [], [], 0.2)[0]:
        shown += os.read(ours, 4096)
    assert shown.endswith(b"\r\x1b[K") and b"\n" not in shown


def test_standard_ml_gets_its_flags_and_arguments(ingot, mlton, daemon, tmp_path):
    (tmp_path / "lib").mkdir()
    write(tmp_path / "lib/a.sml", (
        'val () = print (Int.toString (valOf Int.precision) ^ " " ^ '
        'String.concatWith "|" (CommandLine.arguments ()))'))
    write(tmp_path / "a.mlb", "$(SML_LIB)/basis/basis.mlb\n$(HERE)/a.sml\n")
    result = ingot("run", "-default-type", "int64", "-mlb-path-var", "HERE lib", "a.mlb",
                   "--server", daemon.address, "--", "-x", "two words", cwd=tmp_path)
    assert result.stdout == "64 -x|two words"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mlb", "lib"]


def test_mltons_errors_arrive_unchanged(ingot, mlton, tmp_path):
    (tmp_path / "src").mkdir()
    write(tmp_path / "src/bad.sml", 'val x : int = "text"\n')
    own = subprocess.run([mlton, "src/bad.sml"], cwd=tmp_path, capture_output=True, text=True)
    assert "bad.sml 1." in own.stderr
    assert ingot("build", "src/bad.sml", cwd=tmp_path, status=1).stderr == own.stderr


def test_standard_ml_without_mlton_says_what_is_missing(ingot, tmp_path):
    source = write(tmp_path / "a.sml", "val () = ()\n")
    assert "needs mlton" in ingot("run", source, env={"PATH": str(tmp_path)}, status=1).stderr
