"""Turns data into the core language: resolves names, and takes from the library what is used."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import derived, libraries, recursion, tree
from .data import Datum, Form, Position, SourceError, Symbol, Unspecified

CORE_FORMS = frozenset("""begin case-lambda define if import lambda or quote set! unquote
    unquote-splicing else => %vector %record""".split())
KEYWORDS = CORE_FORMS | derived.FORMS.keys()
MOST_PARAMETERS = 1000


@dataclass
class Scope:
    """Without a parent it is the top level, of the library or of the program."""

    is_builtin: bool
    parent: Scope | None = None
    variables: dict[str, tree.Variable] = field(default_factory=dict)
    procedures: tuple[tree.Lambda, ...] = ()  # That enclose it, the outermost first.
    # In a body: what defines each variable, and the step that is being expanded.
    steps: dict[str, recursion.Step] = field(default_factory=dict)
    current: recursion.Step | None = None

    def child(self, *procedures: tree.Lambda) -> Scope:
        return Scope(self.is_builtin, self, procedures=self.procedures + procedures)

    def owner_of(self, symbol: Symbol) -> Scope | None:
        scope = None if symbol.is_builtin else self
        while scope and symbol.name not in scope.variables:
            scope = scope.parent
        return scope

    def declare(self, symbol: Symbol) -> tree.Variable:
        if symbol.name in self.variables:
            raise SourceError(symbol.position, f"{symbol.name} is bound twice")
        self.variables[symbol.name] = tree.Variable(plain(symbol), len(self.procedures))
        return self.variables[symbol.name]


def plain(symbol: Symbol) -> str:
    """The name, without what makes a derived form's own names unique."""
    return symbol.name.partition("\ud800")[0]


class Expander:
    def __init__(self, library: list[Datum], arities: dict[str, int]) -> None:
        self.arities = arities  # Of the primitives.
        self.builtins: dict[str, tree.Global] = {}
        self.globals: dict[str, tree.Global] = {}
        self.unexpanded: list[tree.Global] = []
        self.visible: dict[str, str] = {}
        self.library = {name.name: value for name, value in
                        self.definitions(library, Scope(True)) if name}

    # ---- Names.

    def standard_name(self, symbol: Symbol, scope: Scope) -> str | None:
        """What the library calls a symbol, unless the program binds it or has not imported it."""
        if symbol.is_builtin:
            return symbol.name
        if scope.owner_of(symbol):
            return None
        if scope.is_builtin:
            return symbol.name
        return None if symbol.name in self.globals else self.visible.get(symbol.name)

    def head_name(self, datum: Datum, scope: Scope) -> str | None:
        if isinstance(datum, Form) and datum.items and isinstance(datum.items[0], Symbol):
            return self.standard_name(datum.items[0], scope)
        return None

    def builtin(self, name: str, where: Position) -> tree.Global:
        if name not in self.builtins:
            if name not in self.library:
                # A primitive that is used as a value.
                names: list[Datum] = [Symbol(f"x{n}", where) for n in range(self.arities[name])]
                self.library[name] = Form([Symbol("lambda", where), Form(names, where),
                                           Form([Symbol(name, where), *names], where)], where)
            self.builtins[name] = tree.Global(name, True)
            self.unexpanded.append(self.builtins[name])
        return self.builtins[name]

    def resolve(self, symbol: Symbol, scope: Scope) -> tree.Variable | tree.Global:
        if owner := scope.owner_of(symbol):
            variable = owner.variables[symbol.name]
            if owner.current and symbol.name in owner.steps:
                owner.current.needs.append(owner.steps[symbol.name])
            for procedure in scope.procedures[variable.depth:]:
                procedure.free[variable] = None
            return variable
        name = self.standard_name(symbol, scope)
        if name is None and symbol.name in self.globals:
            return self.globals[symbol.name]
        if name is not None and (name in self.library or name in self.arities):
            return self.builtin(name, symbol.position)
        if (name or symbol.name) in libraries.UNSUPPORTED:
            raise SourceError(symbol.position, f"{name or symbol.name} is not supported")
        if name in KEYWORDS:
            raise SourceError(symbol.position, f"{name} is syntax, and cannot stand here")
        hint = ""
        if symbol.name in self.standard_names():
            hint = f"; import it from (scheme {libraries.LIBRARY_OF.get(symbol.name, 'base')})"
        raise SourceError(symbol.position, f"{symbol.name} is not defined{hint}")

    def standard_names(self) -> list[str]:
        names = (*KEYWORDS, *self.library, *self.arities, *libraries.UNSUPPORTED)
        return [name for name in names if not name.startswith("%")]

    # ---- Bodies.

    def definitions(self, data: list[Datum], scope: Scope) -> list[tuple[Symbol | None, Datum]]:
        """Flattens a body into definitions, and expressions, which have no name."""
        found: list[tuple[Symbol | None, Datum]] = []
        for datum in data:
            keyword = self.head_name(datum, scope)
            if keyword not in ("begin", "define", "define-record-type", "define-values"):
                found.append((None, datum))
                continue
            assert isinstance(datum, Form)
            form = derived.Rewriter(keyword, datum)
            if keyword != "define":
                inner = form.parts if keyword == "begin" else [derived.FORMS[keyword](form)]
                found += self.definitions(inner, scope)
                continue
            target, *body = form.take(2)
            if isinstance(target, Form) and target.items:
                formals = Form(target.items[1:], target.position, target.tail)
                found.append((form.symbol(target.items[0]), form.make("lambda", formals, *body)))
            else:
                found.append((form.symbol(target), form.take(2, 2)[1]))
        return found

    def body(self, data: list[Datum], outer: Scope, where: Position) -> tree.Node:
        parts = self.definitions(data, outer)
        if not parts or parts[-1][0]:
            raise SourceError(where, "this body must end with an expression")
        if not any(name for name, _ in parts):
            return tree.Sequence([self.expand(datum, outer) for _, datum in parts])
        scope = outer.child()
        steps = [recursion.Step(scope.declare(name) if name else None) for name, _ in parts[:-1]]
        scope.steps = {name.name: step for (name, _), step in zip(parts, steps) if name}
        for (name, datum), step in zip(parts, steps):
            scope.current = step
            step.value = self.named(name, datum, scope)
        scope.current = None
        # The last expression may assign, so it is expanded before the steps are arranged.
        last = self.expand(parts[-1][1], scope)
        return tree.Sequence([*recursion.arrange(steps), last])

    def named(self, name: Symbol | None, datum: Datum, scope: Scope) -> tree.Node:
        node = self.expand(datum, scope)
        if name and isinstance(node, tree.Lambda):
            node.name = plain(name)
        return node

    def program(self, data: list[Datum], where: Position, needed: list[str]) -> tree.Lambda:
        """The whole program as a procedure. `needed` names what the primitives use."""
        imports = []
        while data and isinstance(first := data[0], Form) and first.items and derived.is_word(
                first.items[0], "import"):
            imports.append(derived.Rewriter("import", first))
            data = data[1:]
        if not imports:
            self.visible = {name: name for name in self.standard_names()}
        for form in imports:
            for import_set in form.take(1):
                self.visible |= libraries.imported(import_set, form, self.standard_names())
        main = tree.Lambda("<toplevel>", where, False)
        scope = Scope(False, procedures=(main,))
        parts = self.definitions(data, scope)
        self.globals = {name.name: tree.Global(plain(name), False) for name, _ in parts if name}
        steps: list[tree.Node] = []
        for name, datum in parts:
            steps.append(self.named(name, datum, scope))
            if name:
                self.globals[name.name].definitions.append(steps[-1])
                steps[-1] = tree.Assign(self.globals[name.name], steps[-1])
        for standard in needed:
            self.builtin(standard, where)
        while self.unexpanded:
            target = self.unexpanded.pop()
            value = self.library[target.name]
            target.definitions = [self.named(Symbol(target.name, where), value, Scope(True))]
        setup = [tree.Assign(self.builtins[name], self.builtins[name].definitions[0])
                 for name in self.library if name in self.builtins]
        main.clauses = [tree.Clause([], None, tree.Sequence([*setup, *steps, tree.Constant(True)]))]
        return main

    # ---- Expressions.

    def declare_formals(self, formals: Datum, form: derived.Rewriter,
                        scope: Scope) -> tuple[list[tree.Variable], tree.Variable | None]:
        names, rest = (formals.items, formals.tail) if isinstance(formals, Form) else ([], formals)
        if len(names) > MOST_PARAMETERS:
            raise form.error(f"more than {MOST_PARAMETERS} parameters are not supported")
        return ([scope.declare(form.symbol(name)) for name in names],
                None if rest is None else scope.declare(form.symbol(rest)))

    def procedure(self, clauses: list[list[Datum]], form: derived.Rewriter,
                  outer: Scope) -> tree.Lambda:
        procedure = tree.Lambda("lambda", form.where, outer.is_builtin)
        for formals, *body in clauses:
            scope = outer.child(procedure)
            required, rest = self.declare_formals(formals, form, scope)
            clause = tree.Clause(required, rest, self.body(body, scope, form.where))
            procedure.clauses.append(clause)
        return procedure

    def call(self, datum: Form, scope: Scope) -> tree.Node:
        if not datum.items or datum.tail is not None:
            raise SourceError(datum.position, "a call must be a list that is not empty")
        head, *rest = datum.items
        name = self.head_name(datum, scope)
        if name is not None and self.arities.get(name) == len(rest):
            return tree.Primitive(name, [self.expand(part, scope) for part in rest], datum.position)
        if name == "vector":
            return tree.MakeSequence("Vector", [self.expand(part, scope) for part in rest])
        if isinstance(head, Form) and self.head_name(head, scope) == "lambda":
            # This is what `let` means.
            form = derived.Rewriter("lambda", head)
            formals, *body = form.take(2)
            if (isinstance(formals, Form) and formals.tail is None
                    and len(formals.items) == len(rest)):
                values = [self.named(form.symbol(name), part, scope)
                          for name, part in zip(formals.items, rest)]
                inner = scope.child()
                binds = map(tree.Bind, self.declare_formals(formals, form, inner)[0], values)
                return tree.Sequence([*binds, self.body(body, inner, head.position)])
        callee = self.expand(head, scope)
        return tree.Call(callee, [self.expand(part, scope) for part in rest], datum.position)

    def assignment(self, form: derived.Rewriter, scope: Scope) -> tree.Node:
        name, value = form.take(2, 2)
        target = self.resolve(form.symbol(name), scope)
        if isinstance(target, tree.Global) and target.is_builtin and not scope.is_builtin:
            raise form.error(f"{target.name} is imported, and cannot be assigned", name)
        target.is_assigned = True
        return tree.Assign(target, self.expand(value, scope))

    def expand(self, datum: Datum, scope: Scope) -> tree.Node:
        if isinstance(datum, Symbol):
            return self.resolve(datum, scope)
        if not isinstance(datum, Form):
            return tree.Constant(datum)
        keyword = self.head_name(datum, scope)
        if keyword is None or keyword not in KEYWORDS:
            return self.call(datum, scope)
        form = derived.Rewriter(keyword, datum)

        def parts(least: int, most: int | None = None) -> list[tree.Node]:
            return [self.expand(part, scope) for part in form.take(least, most)]

        match keyword:
            case "quote":
                return tree.Constant(form.take(1, 1)[0])
            case "if":
                test, then, otherwise, *_ = *parts(2, 3), tree.Constant(Unspecified())
                return tree.If(test, then, otherwise)
            case "or":
                return tree.Or(parts(0) or [tree.Constant(False)])
            case "begin":
                return tree.Sequence(parts(1))
            case "set!":
                return self.assignment(form, scope)
            case "lambda":
                return self.procedure([form.take(2)], form, scope)
            case "case-lambda":
                return self.procedure([form.items(part, 2) for part in form.parts], form, scope)
            case "%vector" | "%record":
                return tree.MakeSequence(keyword[1:].title(), parts(0))
        if keyword in CORE_FORMS or keyword.startswith("define"):
            raise form.error("this is not allowed in an expression")
        return self.expand(derived.FORMS[keyword](form), scope)
