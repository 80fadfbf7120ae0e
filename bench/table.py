"""Results, their targets, and how they are printed."""

import operator
from dataclasses import dataclass, field
from typing import Optional, Protocol

OURS = "ticktally"
RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Result(Protocol):
    """What a measure returns."""

    def missed(self) -> bool: ...

    def markdown(self) -> str: ...


def markdown_table(title: str, lines: list[list[str]]) -> str:
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


@dataclass(frozen=True)
class Target:
    """Our figure, or its ratio to `peer`'s, stands in `relation` to `bound`."""

    relation: str
    bound: float
    peer: Optional[str] = None

    def __str__(self) -> str:
        return f"{self.relation} {self.bound:g}" + (f" × {self.peer}" if self.peer else "")


@dataclass(frozen=True)
class Row:
    label: str
    figures: dict[str, float]  # By tool. What was not measured is absent.
    target: Target

    def ratio(self) -> Optional[float]:
        theirs = self.figures.get(self.target.peer or "")
        return self.figures[OURS] / theirs if theirs else None

    def verdict(self) -> str:
        figure = self.ratio() if self.target.peer else self.figures[OURS]
        if figure is None:
            return "not measured"
        return "met" if RELATIONS[self.target.relation](figure, self.target.bound) else "**missed**"


@dataclass
class Table:
    title: str
    decimals: int
    rows: list[Row] = field(default_factory=list)

    def missed(self) -> bool:
        return any("missed" in row.verdict() for row in self.rows)

    def markdown(self) -> str:
        def number(value: Optional[float], decimals: int) -> str:
            return "-" if value is None else f"{value:.{decimals}f}"

        tools = list(dict.fromkeys(tool for row in self.rows for tool in row.figures))
        lines = [["", *tools, "ratio", "target", "result"],
                 ["---", *["---:"] * (len(tools) + 1), "---", "---"]]
        for row in self.rows:
            figures = [number(row.figures.get(tool), self.decimals) for tool in tools]
            lines.append([row.label, *figures, number(row.ratio(), 3), str(row.target),
                          row.verdict()])
        return markdown_table(self.title, lines)
