"""The results of against_mlton.py, as Markdown, JSON and a chart."""

import dataclasses
import html
import json
import math
import re
import statistics
from collections.abc import Iterable, Sequence


@dataclasses.dataclass
class Timing:
    seconds: float
    peak_bytes: int

    def speed_against(self, other: "Timing") -> float:
        return max(other.seconds, 1e-4) / max(self.seconds, 1e-4)

    def megabytes(self) -> str:
        return f"{self.peak_bytes / 2**20:.0f}"


@dataclasses.dataclass
class Speed:
    name: str
    apart: bool
    same: bool
    ingot: Timing
    default: Timing
    tuned: Timing
    tuned_heap: str
    variants: dict[str, Timing]

    def ratios(self) -> list[float]:
        """Against tuned and default MLton, and then each variant's against plain Ingot."""
        return [self.ingot.speed_against(self.tuned), self.ingot.speed_against(self.default),
                *(timing.speed_against(self.ingot) for timing in self.variants.values())]

    def headings(self) -> list[str]:
        return ["Against tuned", "Against default", *(f"{name} / Ingot" for name in self.variants),
                "Ingot s", "Tuned s", "Tuned heap", "Default s", "Ingot MB", "Default MB",
                "Results"]

    def details(self) -> list[str]:
        return [f"{self.ingot.seconds:.3f}", f"{self.tuned.seconds:.3f}", self.tuned_heap,
                f"{self.default.seconds:.3f}", self.ingot.megabytes(), self.default.megabytes(),
                "same" if self.same else "differ"]

    def summary(self) -> str:
        return (f"{self.name}: {self.ratios()[0]:.2f}x tuned, {self.ratios()[1]:.2f}x default"
                + ("" if self.same else ", but the results differ"))


@dataclasses.dataclass
class Compile:
    name: str
    apart: bool
    ingot: Timing
    ingot_wall_seconds: float
    mlton: Timing

    def ratios(self) -> list[float]:
        return [self.ingot.speed_against(self.mlton)]

    def headings(self) -> list[str]:
        return ["Against MLton's back end", "Ingot CPU s", "Ingot wall s", "MLton CPU s",
                "Ingot MB", "MLton MB"]

    def details(self) -> list[str]:
        return [f"{self.ingot.seconds:.2f}", f"{self.ingot_wall_seconds:.2f}",
                f"{self.mlton.seconds:.2f}", self.ingot.megabytes(), self.mlton.megabytes()]

    def summary(self) -> str:
        return f"{self.name}: {self.ingot.seconds:.2f} s against {self.mlton.seconds:.2f} s"


def means(rows: Iterable[Speed | Compile]) -> list[float]:
    counted = [row.ratios() for row in rows if not row.apart]
    return [statistics.geometric_mean(column) for column in zip(*counted)]


def plain(text: str) -> str:
    return re.sub(r"([\\`*_<>|\[\]])", r"\\\1", " ".join(text.split()))


def table(rows: Sequence[Speed | Compile]) -> list[str]:
    headings = ["Program", *map(plain, rows[0].headings())]
    lines = [headings, ["---"] + ["---:"] * (len(headings) - 1)]
    lines += [[plain(row.name), *(f"{ratio:.2f}" for ratio in row.ratios()), *row.details()]
              for row in rows]
    if mean := means(rows):
        lines.append(["**Geometric mean**", *(f"**{ratio:.2f}**" for ratio in mean)])
    return ["| " + " | ".join(line + [""] * (len(headings) - len(line))) + " |" for line in lines]


@dataclasses.dataclass
class Report:
    speeds: list[Speed] = dataclasses.field(default_factory=list)
    compiles: list[Compile] = dataclasses.field(default_factory=list)
    failures: dict[str, str] = dataclasses.field(default_factory=dict)

    def rows(self) -> list[Speed | Compile]:
        return [*self.speeds, *self.compiles]

    def markdown(self) -> str:
        lines = ["Ratios are speeds: above 1, Ingot takes less CPU time."]
        if counted := [row for row in self.rows() if not row.apart]:
            lines += ["", *table(counted)]
        if apart := [row for row in self.rows() if row.apart]:
            lines += ["", "Left out of the mean:", "", *table(apart)]
        if self.failures:
            lines += ["", "Failed:", ""]
            lines += [f"- {plain(name)}: {plain(why)}" for name, why in self.failures.items()]
        return "\n".join(lines) + "\n"

    def json(self) -> str:
        names = self.rows()[0].headings() if self.rows() else []
        summary = dict(zip(names, means(self.rows())))
        return json.dumps({**dataclasses.asdict(self), "geometric_means": summary}, indent=1) + "\n"

    def svg(self) -> str:
        """The first ratio of each program, as bars that start at 1 on a logarithmic scale."""
        bars = sorted(((row.ratios()[0], row.name) for row in self.rows() if not row.apart),
                      reverse=True)
        bars += [(mean, "geometric mean") for mean in means(self.rows())[:1]]
        powers = [0.0, *(math.log2(ratio) for ratio, _ in bars)]
        low, high = math.floor(min(powers)), max(math.ceil(max(powers)), 1)
        height = 60 + 16 * len(bars)

        def x(ratio: float) -> float:
            return 200 + 440 * (math.log2(ratio) - low) / (high - low)

        title = "Speed against " + ("MLton's back end" if self.compiles else "tuned MLton")
        parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="700" height="{height}" '
                 'font-family="sans-serif" font-size="11">',
                 '<rect width="100%" height="100%" fill="white"/>',
                 f'<text x="200" y="16" font-size="13">{html.escape(title)}</text>']
        for tick in (2.0**power for power in range(low, high + 1)):
            parts.append(f'<path d="M{x(tick):.1f} 40V{height - 10}" stroke="#ccc"/>'
                         f'<text x="{x(tick):.1f}" y="36" text-anchor="middle">{tick:g}x</text>')
        for index, (ratio, name) in enumerate(bars):
            top = 44 + 16 * index
            start, end = sorted((x(1), x(ratio)))
            color = "#222" if index == len(bars) - 1 else "#2b6cb0" if ratio >= 1 else "#c05621"
            parts.append(
                f'<text x="190" y="{top + 10}" text-anchor="end">{html.escape(name)}</text>'
                f'<rect x="{start:.1f}" y="{top}" width="{end - start:.1f}" height="12" '
                f'fill="{color}"/><text x="{end + 4:.1f}" y="{top + 10}">{ratio:.2f}</text>')
        return "\n".join(parts) + "\n</svg>\n"
