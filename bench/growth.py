"""Results at three sizes: how they stand to a peer's, and how they grow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Optional

from .cost import Cost
from .table import markdown_table

PEER_BOUND = 0.5
GROWTH_BOUND = 12


def cell(figures: Iterable[Optional[float]]) -> str:
    def number(value: Optional[float]) -> str:
        return "-" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return " / ".join(map(number, figures))


@dataclass(frozen=True)
class GrowthRow:
    label: str
    ours: Sequence[Cost]  # Small, usual, and ten times the usual.
    peer: str = ""
    theirs: Sequence[Optional[Cost]] = ()  # None where the peer cannot do it.

    def ratios(self) -> list[Optional[float]]:
        return [ours.milliseconds / theirs.milliseconds if theirs else None
                for ours, theirs in zip(self.ours, self.theirs)]

    def growth(self) -> dict[str, float]:
        usual, large = self.ours[1:]
        return {"growth of time": large.milliseconds / usual.milliseconds,
                "growth of memory": large.megabytes / usual.megabytes}

    def misses(self) -> list[str]:
        slow = any(ratio and ratio > PEER_BOUND for ratio in self.ratios())
        return ["ratio"] * slow + [what for what, factor in self.growth().items()
                                   if factor > GROWTH_BOUND]


@dataclass
class GrowthTable:
    title: str
    rows: list[GrowthRow] = field(default_factory=list)
    microseconds: bool = False

    def missed(self) -> bool:
        return any(row.misses() for row in self.rows)

    def markdown(self) -> str:
        unit, factor = ("µs", 1000) if self.microseconds else ("ms", 1)

        def figures(costs: Sequence[Optional[Cost]]) -> list[str]:
            return [cell(factor * cost.milliseconds if cost else None for cost in costs),
                    cell(cost.megabytes if cost else None for cost in costs)]

        return markdown_table(self.title, [
            ["", unit, "MB", "peer", unit, "MB", f"ratio, at most {PEER_BOUND}",
             f"growth of time / memory, at most {GROWTH_BOUND}", "result"],
            ["---", "---:", "---:", "---", *["---:"] * 4, "---"],
            *([row.label, *figures(row.ours), row.peer, *figures(row.theirs), cell(row.ratios()),
               cell(row.growth().values()),
               f"**missed**: {', '.join(row.misses())}" if row.misses() else "met"]
              for row in self.rows)])
