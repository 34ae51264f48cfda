"""Orders the definitions of a body, and finds the procedures that form a set of closures."""

from dataclasses import dataclass, field

from . import tree
from .data import Unspecified


@dataclass(eq=False)
class Step:
    """A definition of a body, or an expression among them."""

    variable: tree.Variable | None
    value: tree.Node = field(default_factory=lambda: tree.Constant(Unspecified()))
    needs: list["Step"] = field(default_factory=list)

    def procedure(self) -> tuple[tree.Variable, tree.Lambda] | None:
        if self.variable and not self.variable.is_assigned and isinstance(self.value, tree.Lambda):
            return self.variable, self.value
        return None


def cycles(steps: list[Step]) -> list[list[Step]]:
    """Tarjan's strongly connected components, each after those that it needs."""
    order = {step: index for index, step in enumerate(steps)}
    found: list[list[Step]] = []
    stack: list[Step] = []
    low: dict[Step, int] = {}

    def visit(step: Step) -> None:
        low[step] = own = len(stack)
        stack.append(step)
        for needed in step.needs:
            if needed not in low:
                visit(needed)
            low[step] = min(low[step], low[needed])
        if low[step] == own:
            found.append(sorted(stack[own:], key=order.__getitem__))
            low.update((member, len(steps)) for member in stack[own:])
            del stack[own:]

    for step in steps:
        if step not in low:
            visit(step)
    return found


def arrange(steps: list[Step]) -> list[tree.Node]:
    """Bindings that do what `letrec*` does. A value that is needed before it exists is assigned."""
    effects = [step for step in steps if not step.procedure()]
    for earlier, later in zip(effects, effects[1:]):
        later.needs.append(earlier)
    nodes: list[tree.Node] = []
    for cycle in cycles(steps):
        first = cycle[0]
        procedures = [pair for step in cycle if (pair := step.procedure())]
        if len(cycle) == 1 and first not in first.needs:
            nodes.append(tree.Bind(first.variable, first.value) if first.variable else first.value)
            continue
        others = [step for step in cycle if not step.procedure()]
        for step in others:
            if step.variable:
                step.variable.is_assigned = True
                nodes.append(tree.Bind(step.variable, tree.Constant(Unspecified())))
        if procedures:
            nodes.append(tree.BindProcedures(procedures))
        nodes += (tree.Assign(step.variable, step.value) if step.variable else step.value
                  for step in others)
    return nodes
