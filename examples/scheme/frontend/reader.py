"""Turns text into data."""

import bisect
import re

from .data import (GREATEST_FIXNUM, LEAST_FIXNUM, Char, Datum, Form, Position, Source, SourceError,
                   Symbol, Vector)

SPACE = re.compile(r"(?:\s+|;.*)*")
TOKEN = re.compile(
    r"""[()'`]|,@?|\#\(|\#u8\(|\#;|\#\||"(?:[^"\\]|\\.)*"|\|(?:[^|\\]|\\.)*\|"""
    r"""|\#\\.[^\s()";|]*|[^\s()";|]+""", re.DOTALL)
ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]+);|[ \t]*\n[ \t]*|(.))", re.DOTALL)
UNSIGNED = r"(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)"
DECIMAL = re.compile(rf"[+-]?{UNSIGNED}")
COMPLEX = re.compile(rf"(?:[+-]?{UNSIGNED})?[+-]{UNSIGNED}?i|[+-]?{UNSIGNED}@[+-]?{UNSIGNED}")
PREFIXES = {"'": "quote", "`": "quasiquote", ",": "unquote", ",@": "unquote-splicing"}
ESCAPES = {"a": "\a", "b": "\b", "t": "\t", "n": "\n", "r": "\r", '"': '"', "\\": "\\", "|": "|"}
CHARACTERS = {"alarm": 7, "backspace": 8, "delete": 127, "escape": 27, "newline": 10, "null": 0,
              "return": 13, "space": 32, "tab": 9}
BOOLEANS = {"#t": True, "#true": True, "#f": False, "#false": False}
RADIXES = {"b": 2, "o": 8, "d": 10, "x": 16}


def decode(name: str, content: bytes) -> Source:
    text = content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")
    if bad := re.search("[\udc80-\udcff]", text):
        shown = Source(name, re.sub("[\udc80-\udcff]", "?", text))
        raise SourceError(Reader(shown).position(bad.start()), "the file is not UTF-8")
    return Source(name, text)


def read_all(source: Source) -> list[Datum]:
    reader = Reader(source)
    data = []
    while token := reader.next_token():
        data.append(reader.datum(*token))
    return data


def scalar_value(digits: str, where: Position) -> int:
    code = int(digits, 16)
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise SourceError(where, f"there is no character #x{digits}")
    return code


def unescape(token: str, where: Position) -> str:
    def replace(match: re.Match[str]) -> str:
        digits, letter = match.groups()
        if digits:
            return chr(scalar_value(digits, where))
        if letter and letter not in ESCAPES:
            raise SourceError(where, f"unknown escape \\{letter}")
        return ESCAPES[letter] if letter else ""

    return ESCAPE.sub(replace, token[1:-1])


def character(name: str, where: Position) -> Char:
    if len(name) == 1:
        return Char(ord(name))
    if name in CHARACTERS:
        return Char(CHARACTERS[name])
    if re.fullmatch("x[0-9a-fA-F]+", name):
        return Char(scalar_value(name[1:], where))
    raise SourceError(where, f"unknown character #\\{name}")


def number(token: str, where: Position) -> int | float | None:
    text, radix, exactness = token.lower(), 10, ""
    while text[:1] == "#" and text[1:2] in (*RADIXES, "e", "i"):
        radix = RADIXES.get(text[1], radix)
        exactness = exactness if text[1] in RADIXES else text[1]
        text = text[2:]
    digits = f"[{'0123456789abcdef'[:radix]}]+"
    value: int | float
    if re.fullmatch(f"[+-]?{digits}", text):
        if exactness == "i" and radix == 10:
            return float(text)
        value = int(text, radix) if len(text) < 200 else GREATEST_FIXNUM + 1
    elif text in ("+inf.0", "-inf.0", "+nan.0", "-nan.0"):
        value = float(text[:4])
    elif radix == 10 and DECIMAL.fullmatch(text):
        value = float(text)
    elif re.fullmatch(f"[+-]?{digits}/{digits}", text):
        raise SourceError(where, "exact rationals are not supported")
    elif COMPLEX.fullmatch(text):
        raise SourceError(where, "complex numbers are not supported")
    else:
        return None
    if exactness == "e" and isinstance(value, float):
        if not value.is_integer():
            raise SourceError(where, "exact rationals are not supported")
        value = int(value)
    if isinstance(value, int) and not LEAST_FIXNUM <= value <= GREATEST_FIXNUM:
        raise SourceError(where, "bignums are not supported: an integer has 62 bits")
    return float(value) if exactness == "i" else value


class Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.offset = 0
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", source.text))]

    def position(self, offset: int) -> Position:
        line = bisect.bisect_right(self.line_starts, offset)
        return Position(self.source, line, offset - self.line_starts[line - 1] + 1)

    def skip_block_comment(self, where: Position) -> None:
        depth = 1
        for match in re.compile(r"#\||\|#").finditer(self.source.text, self.offset):
            depth += 1 if match.group() == "#|" else -1
            if depth == 0:
                self.offset = match.end()
                return
        raise SourceError(where, "this comment is not closed")

    def next_token(self) -> tuple[str, Position] | None:
        while True:
            space = SPACE.match(self.source.text, self.offset)
            assert space
            if space.end() == len(self.source.text):
                return None
            where = self.position(space.end())
            match = TOKEN.match(self.source.text, space.end())
            if not match:
                raise SourceError(where, "this quotation mark is not closed")
            self.offset = match.end()
            if match.group() == "#|":
                self.skip_block_comment(where)
            elif match.group() == "#;":
                self.datum_after(where)
            else:
                return match.group(), where

    def datum_after(self, where: Position) -> Datum:
        token = self.next_token()
        if not token:
            raise SourceError(where, "nothing follows this")
        return self.datum(*token)

    def form(self, where: Position, may_be_dotted: bool) -> Form:
        form = Form([], where)
        while token := self.next_token():
            if token[0] == ")":
                if isinstance(form.tail, Form):
                    return Form(form.items + form.tail.items, where, form.tail.tail)
                return form
            if form.tail is not None:
                raise SourceError(token[1], "only one datum can follow a dot")
            if token[0] == "." and form.items and may_be_dotted:
                form.tail = self.datum_after(token[1])
            else:
                form.items.append(self.datum(*token))
        raise SourceError(where, "this parenthesis is not closed")

    def datum(self, token: str, where: Position) -> Datum:
        if token == "(":
            return self.form(where, True)
        if token == "#(":
            return Vector(self.form(where, False).items)
        if token == "#u8(":
            items = self.form(where, False).items
            values = [item for item in items if type(item) is int and 0 <= item < 256]
            if len(values) < len(items):
                raise SourceError(where, "a bytevector holds integers from 0 to 255")
            return bytes(values)
        if token in PREFIXES:
            return Form([Symbol(PREFIXES[token], where, True), self.datum_after(where)], where)
        if token[0] == '"':
            return unescape(token, where)
        if token[0] == "|":
            return Symbol(unescape(token, where), where)
        if token.startswith("#\\"):
            return character(token[2:], where)
        if token.lower() in BOOLEANS:
            return BOOLEANS[token.lower()]
        if token[0] in "#+-.0123456789" and (value := number(token, where)) is not None:
            return value
        if re.match("#[0-9]+[=#]", token):
            raise SourceError(where, "datum labels are not supported")
        if token[0] == "#" or re.search(r"[\[\]{}]", token):
            raise SourceError(where, f"the syntax {token} is not supported")
        if token in (")", "."):
            raise SourceError(where, f"unexpected {token}")
        return Symbol(token, where)
