"""Makes small edits to any Standard ML program, and has MLton's front end translate them."""

import pathlib
import random
import re
import subprocess

from against_mlton import is_current

# A pattern within one line, and what replaces it.
CHANGES = {
    "number": (r"([+-]) 1\b(?!\.)", r"\1 2"),
    "string": (r'"([A-Za-z][\w :]{5,})"', r'"\1, edited"'),
    "comparison": (r"(\bif [\w ()]+) ([<>]) (?=[\w(])", r"\1 \2= "),
    "condition": (r"\bif ([\w .<>=']+) then\b", r"if not (\1) then"),
    "print": (r"\bif ([\w .<>=']+) then\b", r'if (TextIO.print "here\\n"; \1) then'),
}
# Declarations for the top of the file. They use the arguments, so that MLton cannot fold them away.
COUNT = "(length (CommandLine.arguments ()))"
ADDITIONS = {
    "function": f"""fun added n = if n < 2 then n else added (n - 1) + added (n - 2)
        val () = if added {COUNT} = 4 then print "four" else ()""",
    "global": f"""val added = Array.array ({COUNT} + 1, 0.5)
        val () = if Array.sub (added, {COUNT}) > 1.0 then print "large" else ()""",
    "datatype": f"""datatype added = Tip | Fork of added * int * added
        fun grow 0 = Tip | grow n = Fork (grow (n - 1), n, grow (n div 2))
        fun total Tip = 0 | total (Fork (a, n, b)) = total a + n + total b
        val () = if total (grow {COUNT}) = 2 then print "two" else ()""",
    "exception": f"""exception Added of int
        fun climb n = if n > 40 then raise Added n else if n = 0 then 0 else 2 + climb (n - 1)
        val () = if (climb {COUNT} handle Added n => n) = 3 then print "three" else ()""",
    # A closure is a constructor of the datatype that MLton makes for all that reach its callers.
    "constructor": f"""val added = {COUNT}
        val () = OS.Process.atExit (fn () => if added = 9 then print "nine" else ())""",
}
KINDS = [*CHANGES, *ADDITIONS]
MOST_TRIES = 12


def code_of(ssa2: pathlib.Path) -> str:
    """The globals and functions, without the numbers in names or the layout that they move."""
    text = ssa2.read_text(errors="replace").partition("(* Globals")[2]
    return re.sub(r"_\d+|\s", "", text)


def translate(source: pathlib.Path) -> bool:
    return subprocess.run(["mlton", "-keep", "ssa2", "-stop-pass", "ssa2Simplify", source.name],
                          cwd=source.parent, capture_output=True).returncode == 0


def edited(source: pathlib.Path, original: pathlib.Path, kind: str,
           folder: pathlib.Path, seed: int | None = None) -> pathlib.Path | None:
    """The SSA2 after an addition, or after the first change that reaches the code. The search for
    that starts in the middle, or where the seed says."""
    made = folder / (kind if seed is None else f"{kind}-{seed}") / original.name
    if is_current(made, source):
        return made
    made.parent.mkdir(parents=True, exist_ok=True)
    text = source.read_text(errors="surrogateescape")
    if kind in ADDITIONS:
        made.with_suffix(".sml").write_text(f"{ADDITIONS[kind]};\n{text}", errors="surrogateescape")
        return made if translate(made.with_suffix(".sml")) else None
    pattern, replacement = CHANGES[kind]
    lines = text.splitlines(keepends=True)
    places = [index for index, line in enumerate(lines) if re.search(pattern, line)]
    chance = random.Random(f"{kind}{seed}")
    start = len(lines) // 2 if seed is None else chance.randrange(len(lines))
    places.sort(key=lambda index: (index - start) % len(lines))
    for index in places[::max(len(places) // MOST_TRIES, 1)][:MOST_TRIES]:
        line = re.sub(pattern, replacement, lines[index], count=1)
        made.with_suffix(".sml").write_text("".join([*lines[:index], line, *lines[index + 1:]]),
                                            errors="surrogateescape")
        if translate(made.with_suffix(".sml")) and code_of(made) != code_of(original):
            return made
    made.unlink(missing_ok=True)
    return None
