"""Tables and the chart."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path

from measure import Cost


def size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} KB"


@dataclass
class Ratio:
    work: str
    peer: str
    ours: Cost
    theirs: Cost

    @property
    def value(self) -> float:
        return self.ours.seconds / self.theirs.seconds

    def cells(self) -> dict[str, str]:
        both = self.ours, self.theirs
        return {
            "Work": self.work,
            "Peer": "`" + self.peer.replace("|", "\\|") + "`",
            "Seconds": " / ".join(f"{cost.seconds:.2f}" for cost in both),
            "Ratio": f"**{self.value:.2f}**",
            "Bytes": " / ".join(size(cost.wire) for cost in both)
            if all(c.wire for c in both)
            else "",
        }


Row = Ratio | dict[str, str]


def cells_of(row: Row) -> dict[str, str]:
    return row.cells() if isinstance(row, Ratio) else row


def line_of(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |\n"


def write_table(page: Path, group: str, rows: list[Row]) -> None:
    """Replaces the table that follows the group's comment."""
    heads = cells_of(rows[0]).keys()
    table = (
        line_of(heads)
        + "|---" * len(heads)
        + "|\n"
        + "".join(line_of(cells_of(row).values()) for row in rows)
    )
    place = re.compile(rf"(<!-- {group} -->\n)(\|.*\n)*")
    text, count = place.subn(lambda found: found[1] + table, page.read_text())
    if count != 1:
        raise SystemExit(f"{page} has no place for the table '{group}'")
    page.write_text(text)


def write_chart(path: Path, rows: list[Ratio]) -> None:
    left, unit, step, top = 330, 240, 26, 56
    width = left + round(unit * max(1, *(row.value for row in rows))) + 60
    bottom = top + step * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 12}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="12" y="22" font-weight="bold">sandsync\'s time over its peer\'s, on Boost\'s headers in a repository (shorter is better)</text>',
        f'<path d="M{left + unit} {top - 8}V{bottom}" stroke="#888" stroke-dasharray="4"/>',
        f'<text x="{left + unit}" y="{top - 14}" text-anchor="middle" fill="#666">the peer</text>',
    ]
    for number, row in enumerate(rows):
        y, length = top + step * number, round(unit * row.value)
        parts += [
            f'<text x="{left - 10}" y="{y + 14}" text-anchor="end">{escape(row.work)} <tspan fill="#666">vs {escape(row.peer)}</tspan></text>',
            f'<rect x="{left}" y="{y}" width="{length}" height="18" fill="{"#2a7ab0" if row.value <= 1 else "#c0622b"}"/>',
            f'<text x="{left + length + 6}" y="{y + 14}">{row.value:.2f}</text>',
        ]
    path.write_text("\n".join([*parts, "</svg>\n"]))
