"""The standard libraries of R7RS: which has each name, and what `import` makes visible."""

import itertools
from typing import Iterable

from .data import Datum, Form, SourceError, Symbol
from .derived import Rewriter, is_word

# Every name that is not listed here is in (scheme base).
OTHER_LIBRARIES = {
    "case-lambda": "case-lambda",
    "char": """char-alphabetic? char-ci<=? char-ci<? char-ci=? char-ci>=? char-ci>? char-downcase
        char-foldcase char-lower-case? char-numeric? char-upcase char-upper-case? char-whitespace?
        digit-value string-ci<=? string-ci<? string-ci=? string-ci>=? string-ci>? string-downcase
        string-foldcase string-upcase""",
    "complex": "angle imag-part magnitude make-polar make-rectangular real-part",
    "cxr": " ".join(f"c{''.join(path)}r" for length in (3, 4)
                    for path in itertools.product("ad", repeat=length)),
    "eval": "environment eval",
    "file": """call-with-input-file call-with-output-file delete-file file-exists?
        open-binary-input-file open-binary-output-file open-input-file open-output-file
        with-input-from-file with-output-to-file""",
    "inexact": "acos asin atan cos exp finite? infinite? log nan? sin sqrt tan",
    "lazy": "delay delay-force force make-promise promise?",
    "load": "load",
    "process-context": """command-line emergency-exit exit get-environment-variable
        get-environment-variables""",
    "read": "read",
    "repl": "interaction-environment",
    "time": "current-jiffy current-second jiffies-per-second",
    "write": "display write write-shared write-simple",
    "r5rs": "exact->inexact inexact->exact null-environment scheme-report-environment",
}
LIBRARY_OF = {name: library for library, names in OTHER_LIBRARIES.items() for name in names.split()}

UNSUPPORTED = frozenset("""
    cond-expand define-library define-syntax environment eval get-environment-variables
    get-output-bytevector include include-ci interaction-environment let-syntax letrec-syntax load
    make-polar make-rectangular null-environment open-binary-input-file open-binary-output-file
    open-input-bytevector open-output-bytevector peek-u8 rationalize read-bytevector
    read-bytevector! read-u8 scheme-report-environment syntax-error syntax-rules u8-ready?
    char-ready? write-bytevector write-shared write-u8""".split())


def imported(import_set: Datum, form: Rewriter, names: Iterable[str]) -> dict[str, str]:
    """Maps each name that an import set makes visible to the standard name behind it."""
    head, *rest = form.items(import_set, 1)
    if is_word(head, "scheme") and len(rest) == 1 and isinstance(rest[0], Symbol):
        library = rest[0].name
        if library == "base" or library in OTHER_LIBRARIES:
            return {name: name for name in names
                    if library in (LIBRARY_OF.get(name, "base"), "r5rs")}
    if not rest or not isinstance(rest[0], Form):
        assert isinstance(import_set, Form)
        spelling = " ".join(part.name if isinstance(part, Symbol) else str(part)
                            for part in import_set.items)
        raise SourceError(import_set.position, f"the library ({spelling}) is not supported")
    inner = imported(rest[0], form, names)

    def known(datum: Datum) -> str:
        if form.symbol(datum).name not in inner:
            raise form.error(f"{form.symbol(datum).name} is not in this import set", datum)
        return form.symbol(datum).name

    if is_word(head, "only") or is_word(head, "except"):
        listed = {known(name) for name in rest[1:]}
        return {name: inner[name] for name in inner if (name in listed) == is_word(head, "only")}
    if is_word(head, "prefix"):
        prefix = form.symbol(form.items(import_set, 3, 3)[2]).name
        return {prefix + name: inner[name] for name in inner}
    if is_word(head, "rename"):
        pairs = (form.items(pair, 2, 2) for pair in rest[1:])
        renames = {known(old): form.symbol(new).name for old, new in pairs}
        return {renames.get(name, name): inner[name] for name in inner}
    raise form.error("only, except, prefix or rename is expected", head)
