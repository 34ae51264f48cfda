"""Makes one-line edits to any Standard ML program, and has MLton's front end translate them."""

import pathlib
import re
import subprocess

from against_mlton import is_current

# A pattern within one line, and what replaces it.
KINDS = {
    "number": (r"([+-]) 1\b(?!\.)", r"\1 2"),
    "string": (r'"([A-Za-z][\w :]{5,})"', r'"\1, edited"'),
    "comparison": (r"(\bif [\w ()]+) ([<>]) (?=[\w(])", r"\1 \2= "),
    "condition": (r"\bif ([\w .<>=']+) then\b", r"if not (\1) then"),
    "print": (r"\bif ([\w .<>=']+) then\b", r'if (TextIO.print "here\\n"; \1) then'),
}
MOST_TRIES = 12


def code_of(ssa2: pathlib.Path) -> str:
    """The globals and functions, without the numbers in names or the layout that they move."""
    text = ssa2.read_text(errors="replace").partition("(* Globals")[2]
    return re.sub(r"_\d+|\s", "", text)


def translate(source: pathlib.Path) -> bool:
    return subprocess.run(["mlton", "-keep", "ssa2", "-stop-pass", "ssa2Simplify", source.name],
                          cwd=source.parent, capture_output=True).returncode == 0


def edited(source: pathlib.Path, original: pathlib.Path, kind: str,
           folder: pathlib.Path) -> pathlib.Path | None:
    """The SSA2 after the first such edit, from the middle of the file on, that changes the code."""
    made = folder / kind / original.name
    if is_current(made, source):
        return made
    made.parent.mkdir(parents=True, exist_ok=True)
    pattern, replacement = KINDS[kind]
    lines = source.read_text(errors="surrogateescape").splitlines(keepends=True)
    places = [index for index, line in enumerate(lines) if re.search(pattern, line)]
    places.sort(key=lambda index: (index - len(lines) // 2) % len(lines))
    for index in places[::max(len(places) // MOST_TRIES, 1)][:MOST_TRIES]:
        line = re.sub(pattern, replacement, lines[index], count=1)
        made.with_suffix(".sml").write_text("".join([*lines[:index], line, *lines[index + 1:]]),
                                            errors="surrogateescape")
        if translate(made.with_suffix(".sml")) and code_of(made) != code_of(original):
            return made
    made.unlink(missing_ok=True)
    return None
