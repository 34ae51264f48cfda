"""The derived forms, each rewritten to simpler ones."""

import itertools
from typing import Callable

from .data import Datum, Form, Position, SourceError, Symbol, Unspecified, Vector


def is_word(datum: Datum, name: str) -> bool:
    return isinstance(datum, Symbol) and datum.name == name


class Rewriter:
    """Rewrites one use of a derived form. What it adds has the position of that use."""

    serial = itertools.count()

    def __init__(self, keyword: str, use: Form) -> None:
        self.keyword = keyword
        self.where: Position = use.position
        self.parts = self.items(use)[1:]

    def error(self, message: str, near: Datum | None = None) -> SourceError:
        where = near.position if isinstance(near, (Form, Symbol)) else self.where
        return SourceError(where, f"{self.keyword}: {message}")

    def items(self, datum: Datum, least: int = 0, most: int | None = None) -> list[Datum]:
        if not isinstance(datum, Form) or datum.tail is not None:
            raise self.error("a list is expected", datum)
        if len(datum.items) < least or (most is not None and len(datum.items) > most):
            raise self.error(f"too {'few' if len(datum.items) < least else 'many'} parts", datum)
        return datum.items

    def take(self, least: int, most: int | None = None) -> list[Datum]:
        return self.items(self.group(*self.parts), least, most)

    def symbol(self, datum: Datum) -> Symbol:
        if not isinstance(datum, Symbol):
            raise self.error("a name is expected", datum)
        return datum

    def group(self, *items: Datum) -> Form:
        return Form(list(items), self.where)

    def make(self, head: str, *items: Datum) -> Form:
        return self.group(Symbol(head, self.where, True), *items)

    def fresh(self, hint: str) -> Symbol:
        # No symbol that was read holds a surrogate.
        return Symbol(f"{hint}\ud800{next(self.serial)}", self.where)

    def thunk(self, *body: Datum) -> Form:
        return self.make("lambda", self.group(), *body)

    def let_one(self, name: Datum, value: Datum, *body: Datum) -> Form:
        return self.make("let", self.group(self.group(name, value)), *body)

    def bindings(self, datum: Datum) -> list[list[Datum]]:
        return [self.items(binding, 2, 2) for binding in self.items(datum)]

    def let(self) -> Datum:
        is_named = isinstance(self.take(2)[0], Symbol)
        first, *body = self.take(2 + is_named)[is_named:]
        bindings = self.bindings(first)
        procedure = self.make("lambda", self.group(*(name for name, _ in bindings)), *body)
        if is_named:
            name = self.parts[0]
            procedure = self.make("letrec", self.group(self.group(name, procedure)), name)
        return self.group(procedure, *(value for _, value in bindings))

    def nest(self, inner: str) -> Datum:
        first, *body = self.take(2)
        result = self.make("let", self.group(), *body)
        for binding in reversed(self.items(first)):
            result = self.make(inner, self.group(binding), result)
        return result

    def letrec(self) -> Datum:
        first, *body = self.take(2)
        definitions = [self.make("define", self.symbol(name), value)
                       for name, value in self.bindings(first)]
        return self.make("let", self.group(), *definitions, self.make("let", self.group(), *body))

    def renamed(self, formals: Datum, pairs: list[tuple[Symbol, Symbol]]) -> Datum:
        if isinstance(formals, Form):
            items = [self.renamed(self.symbol(item), pairs) for item in formals.items]
            tail = None if formals.tail is None else self.renamed(formals.tail, pairs)
            return Form(items, self.where, tail)
        pairs.append((self.symbol(formals), self.fresh("value")))
        return pairs[-1][1]

    def receive(self, formals: Datum, producer: Datum, *body: Datum) -> Form:
        return self.make("call-with-values", self.thunk(producer),
                         self.make("lambda", formals, *body))

    def let_values(self) -> Datum:
        first, *body = self.take(2)
        pairs: list[tuple[Symbol, Symbol]] = []
        steps = [(self.renamed(formals, pairs), value) for formals, value in self.bindings(first)]
        result = self.make("let", self.group(*(self.group(*pair) for pair in pairs)), *body)
        for formals, producer in reversed(steps):
            result = self.receive(formals, producer, result)
        return result

    def define_values(self) -> Datum:
        formals, producer = self.take(2, 2)
        pairs: list[tuple[Symbol, Symbol]] = []
        formals, values = self.renamed(formals, pairs), self.fresh("values")
        vector = self.receive(formals, producer, self.make("%vector", *(new for _, new in pairs)))
        return self.make("begin", self.make("define", values, vector), *(
            self.make("define", name, self.make("vector-ref", values, index))
            for index, (name, _) in enumerate(pairs)))

    def do(self) -> Datum:
        first, ending, *body = self.take(2)
        variables = [self.items(variable, 2, 3) for variable in self.items(first)]
        test, *results = self.items(ending, 1)
        loop = self.fresh("do")
        again = self.group(loop, *(parts[2 if len(parts) == 3 else 0] for parts in variables))
        return self.make("let", loop, self.group(*(self.group(*parts[:2]) for parts in variables)),
                         self.make("if", test, self.make("begin", *results or [Unspecified()]),
                                   self.make("begin", *body, again)))

    def conditional(self, clauses: list[Datum], last: Datum,
                    wrap: Callable[[Datum], Datum]) -> Datum:
        result = last
        for index in reversed(range(len(clauses))):
            test, *body = self.items(clauses[index], 1)
            if is_word(test, "else"):
                if index != len(clauses) - 1 or not body:
                    raise self.error("else must be last, and have a body", test)
                result = wrap(self.make("begin", *body))
            elif body and not is_word(body[0], "=>"):
                result = self.make("if", test, wrap(self.make("begin", *body)), result)
            else:
                value = self.fresh("test")
                use: Datum = value
                if body:
                    use = self.group(self.items(clauses[index], 3, 3)[2], value)
                result = self.let_one(value, test, self.make("if", value, wrap(use), result))
        return result

    def cond(self) -> Datum:
        return self.conditional(self.take(1), Unspecified(), lambda body: body)

    def case(self) -> Datum:
        value, *clauses = self.take(2)
        key = self.fresh("key")
        arms = []
        for clause in clauses:
            test, *body = self.items(clause, 2)
            if is_word(body[0], "=>"):
                body = [self.group(self.items(clause, 3, 3)[2], key)]
            if not is_word(test, "else"):
                test = self.make("or", *(
                    self.make("eqv?" if isinstance(item, float) else "eq?", key,
                              self.make("quote", item)) for item in self.items(test)))
            arms.append(self.group(test, *body))
        return self.let_one(key, value, self.make("cond", *arms))

    def conjunction(self) -> Datum:
        result = self.parts[-1] if self.parts else True
        for test in reversed(self.parts[:-1]):
            result = self.make("if", test, result, False)
        return result

    def when(self) -> Datum:
        test, *body = self.take(2)
        arms: list[Datum] = [self.make("begin", *body), Unspecified()]
        return self.make("if", test, *(arms if self.keyword == "when" else reversed(arms)))

    def guard(self) -> Datum:
        first, *body = self.take(2)
        name, *clauses = self.items(first, 1)
        choose = self.conditional(clauses, False, self.thunk)
        return self.make("%guard", self.thunk(*body), self.make("lambda", self.group(name), choose))

    def parameterize(self) -> Datum:
        first, *body = self.take(2)
        pairs = (self.make("cons", *binding) for binding in self.bindings(first))
        return self.make("%parameterize", self.make("list", *pairs), self.thunk(*body))

    def delay(self) -> Datum:
        body = self.take(1, 1)[0]
        return self.make("%lazy", self.thunk(self.make("%eager", body) if self.keyword == "delay"
                                             else body))

    def template(self, datum: Datum, depth: int) -> Datum:
        if isinstance(datum, Vector):
            return self.make("list->vector", self.template(self.group(*datum.items), depth))
        if not isinstance(datum, Form):
            return self.make("quote", datum)
        items = list(datum.items)
        result: Datum = self.make("quote", self.group())
        if datum.tail is not None:
            result = self.template(datum.tail, depth)
        elif len(items) >= 2 and isinstance(mark := items[-2], Symbol) and mark.name in DEPTHS:
            inner = depth + DEPTHS[mark.name]
            if inner == 0 and mark.name == "unquote-splicing":
                raise self.error("unquote-splicing must be an element of a list", mark)
            result = items[-1] if inner == 0 else self.make(
                "cons", self.make("quote", mark), self.template(self.group(items[-1]), inner))
            del items[-2:]
        for item in reversed(items):
            if (depth == 1 and isinstance(item, Form) and len(item.items) == 2
                    and is_word(item.items[0], "unquote-splicing")):
                result = self.make("append", item.items[1], result)
            else:
                result = self.make("cons", self.template(item, depth), result)
        return result

    def define_record_type(self) -> Datum:
        name, constructor, predicate, *specs = self.take(3)
        fields = [[self.symbol(part) for part in self.items(spec, 1, 3)] for spec in specs]
        names = [parts[0].name for parts in fields]
        record, value = self.fresh("record"), self.fresh("value")
        # A constant with an identity of its own, which holds the name for printing.
        descriptor = self.make("quote", self.group(self.symbol(name)))
        result = [self.make("define", name, descriptor)]
        if constructor is not False:
            maker, *given = (self.items(constructor, 1) if isinstance(constructor, Form)
                             else [constructor, *(parts[0] for parts in fields)])
            by_name = {self.symbol(parameter).name: parameter for parameter in given}
            for parameter in given:
                if self.symbol(parameter).name not in names:
                    raise self.error("the record has no such field", parameter)
            values = (by_name.get(field, False) for field in names)
            result.append(self.make("define", self.group(maker, *given),
                                    self.make("%record", descriptor, *values)))
        if predicate is not False:
            result.append(self.make("define", self.group(predicate, record),
                                    self.make("%record-of?", record, descriptor)))
        for index, parts in enumerate(fields, 1):
            for procedure, primitive in zip(parts[1:], ("%field", "%set-field!")):
                more = [] if primitive == "%field" else [value]
                result.append(self.make("define", self.group(procedure, record, *more),
                                        self.make(primitive, record, descriptor, index, *more)))
        return self.make("begin", *result)


DEPTHS = {"quasiquote": 1, "unquote": -1, "unquote-splicing": -1}

FORMS: dict[str, Callable[[Rewriter], Datum]] = {
    "and": Rewriter.conjunction,
    "case": Rewriter.case,
    "cond": Rewriter.cond,
    "define-record-type": Rewriter.define_record_type,
    "define-values": Rewriter.define_values,
    "delay": Rewriter.delay,
    "delay-force": Rewriter.delay,
    "do": Rewriter.do,
    "guard": Rewriter.guard,
    "let": Rewriter.let,
    "let*": lambda use: use.nest("let"),
    "let*-values": lambda use: use.nest("let-values"),
    "let-values": Rewriter.let_values,
    "letrec": Rewriter.letrec,
    "letrec*": Rewriter.letrec,
    "parameterize": Rewriter.parameterize,
    "quasiquote": lambda use: use.template(use.take(1, 1)[0], 1),
    "unless": Rewriter.when,
    "when": Rewriter.when,
}
