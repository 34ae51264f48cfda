"""The command line."""

import argparse
import concurrent.futures
import contextlib
import os
import pathlib
import subprocess
import sys
import tempfile
import threading

from ingot.v1 import compiler_pb2 as api
from ingot.v1 import ir_pb2 as ir

from . import reader, service, translator
from .data import Position, Source, SourceError
from .expander import Expander

LIBRARY = pathlib.Path(__file__).resolve().parent.parent / "library"
LEVELS = [api.OPTIMIZATION_LEVEL_O0, api.OPTIMIZATION_LEVEL_O1, api.OPTIMIZATION_LEVEL_O2]
PROFILE_MODES = {"time": api.PROFILE_MODE_TIME, "time-field": api.PROFILE_MODE_TIME_FIELD,
                 "alloc": api.PROFILE_MODE_ALLOC, "count": api.PROFILE_MODE_COUNT,
                 "call-stack": api.PROFILE_MODE_CALL_STACK, "edges": api.PROFILE_MODE_EDGES}
MOST_RECURSION = 400_000
RUNTIME_ABI = 2  # Of the runtime that this checkout's `ingot build` links.


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="schemec", description="Compiles Scheme with Ingot.")
    parser.add_argument("input", metavar="IN.scm", type=pathlib.Path)
    parser.add_argument("-o", "--output", metavar="EXE", type=pathlib.Path)
    parser.add_argument("--server", metavar="ADDR", default=os.environ.get("INGOT_SERVER"),
                        help="the ingotd to use (default: INGOT_SERVER, or one of its own)")
    parser.add_argument("--emit-ir", metavar="OUT.ingpb", type=pathlib.Path,
                        help="write the module that is sent to Ingot")
    parser.add_argument("-O", dest="level", type=int, choices=range(3), default=2)
    parser.add_argument("--target", metavar="TRIPLE", default=f"{os.uname().machine}-linux-gnu")
    parser.add_argument("--profile", choices=PROFILE_MODES, help="measure each procedure")
    parser.add_argument("--profile-stack", action="store_true", help="and those on the stack")
    parser.add_argument("--use-profile", metavar="FILE", type=pathlib.Path, action="append",
                        default=[], help="optimize by what a build with --profile edges wrote")
    parser.add_argument("-g", dest="debug_info", action="store_true", help="emit line tables")
    arguments = parser.parse_args()
    if arguments.profile_stack and not arguments.profile:
        parser.error("--profile-stack needs --profile")
    if not arguments.output and not arguments.emit_ir:
        parser.error("give -o, --emit-ir or both")
    for path in arguments.output, arguments.emit_ir:
        if path and path.resolve() == arguments.input.resolve():
            parser.error(f"the output {path} is the input")
    return arguments


def translate(source: Source, compiler: service.Compiler, wants_markers: bool) -> ir.Module:
    program = reader.read_all(source)
    files = [reader.decode(f"<library>/{path.name}", path.read_bytes())
             for path in sorted(LIBRARY.glob("*.scm"))]
    library = [datum for file in files for datum in reader.read_all(file)]
    # The program goes in one module with the primitives, so that they can be inlined.
    text = "\n".join(path.read_text() for path in sorted(LIBRARY.glob("*.ing")))
    primitives = ir.Module()
    primitives.ParseFromString(compiler.compile(
        [api.Input(name="primitives.ing", text=text)],
        api.CompileOptions(passes="", emit=api.EMIT_IR_PROTOBUF)))
    arities = {name: len(shape.params)
               for name, shape in translator.primitive_signatures(primitives).items()}
    expander = Expander(library, arities)
    main = expander.program(program, Position(source, 1, 1),
                            translator.imported_procedures(primitives))
    return translator.Translator(primitives, wants_markers).program(main, expander.builtins)


def write_whole(path: pathlib.Path, content: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        (draft := pathlib.Path(folder, "draft")).write_bytes(content)
        draft.replace(path)


def name_of(path: pathlib.Path) -> str:
    return os.fsencode(path).decode(errors="replace")


def build(arguments: argparse.Namespace, programs: pathlib.Path) -> int:
    name = name_of(arguments.input)
    source = reader.decode(name, arguments.input.read_bytes())
    profiles = [api.Input(name=name_of(path), format=api.FORMAT_EDGE_PROFILE,
                          content=path.read_bytes()) for path in arguments.use_profile]
    with contextlib.ExitStack() as stack:
        compiler = service.Compiler(
            arguments.server or stack.enter_context(service.private_daemon(programs / "ingotd")))
        # A module that is kept may be compiled for a profile later.
        wants_markers = bool(arguments.emit_ir or arguments.profile or arguments.debug_info)
        module = translate(source, compiler, wants_markers).SerializeToString()
        if arguments.emit_ir:
            write_whole(arguments.emit_ir, module)
        if not arguments.output:
            return 0
        profile = arguments.profile and api.ProfileOptions(mode=PROFILE_MODES[arguments.profile],
                                                           stack=arguments.profile_stack)
        is_optimized = arguments.level == 2
        code = compiler.compile(
            [api.Input(name=name, format=api.FORMAT_PROTOBUF, content=module), *profiles],
            api.CompileOptions(level=LEVELS[arguments.level],
                               passes=compiler.optimizations() if is_optimized else None,
                               generator=api.GENERATOR_LLVM if is_optimized else None,
                               targets=[api.Target(triple=arguments.target)], profile=profile,
                               debug_info=arguments.debug_info, runtime_abi=RUNTIME_ABI))
    with tempfile.TemporaryDirectory() as folder:
        (path := pathlib.Path(folder, "program.o")).write_bytes(code)
        return subprocess.call([programs / "ingot", "build", path, "--target", arguments.target,
                                "-o", arguments.output.absolute()])


def main(programs: pathlib.Path) -> int:
    """Exits as `ingot` does: 1 if the input is rejected, 2 for wrong usage, 3 if Ingot fails."""
    arguments = parse_arguments()
    # The front end recurses on the nesting of the program.
    sys.setrecursionlimit(MOST_RECURSION)
    threading.stack_size(512 << 20)
    try:
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            return thread.submit(build, arguments, programs).result()
    except SourceError as error:
        print(error, file=sys.stderr)
    except RecursionError:
        print(f"{arguments.input}: error: the program is nested too deeply", file=sys.stderr)
    except OSError as error:
        print(f"{error.filename}: error: {error.strerror}", file=sys.stderr)
    except service.ServiceError as error:
        print(f"schemec: error: {error}", file=sys.stderr)
        return 3
    return 1
