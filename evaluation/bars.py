"""Draws panels of horizontal bars as SVG, in colours that read on a light page and on a dark one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

WIDTH, LABELS, TOP, ROW, VALUE_ROOM = 870, 160, 58, 24, 52
INK, MUTED, STRESSED, AIM = "#747e89", "#8c959f", "#2f81f7", "#d9730d"


@dataclass(frozen=True)
class Panel:
    """`longest` is the value of a bar that fills the panel."""

    title: str
    values: Sequence[float]
    longest: float
    format: str
    aim: float | None = None


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(content)}</text>'


def draw_panel(panel: Panel, left: float, width: float, stressed: int) -> list[str]:
    scale = (width - VALUE_ROOM) / (panel.longest or 1)
    bottom = TOP + ROW * len(panel.values)
    shapes = [text(left, TOP - 10, panel.title), f'<path d="M{left:.0f} {TOP}V{bottom}" stroke="{MUTED}"/>']
    aim = left + (panel.aim or 0) * scale
    for row, value in enumerate(panel.values):
        y, colour = TOP + ROW * row, STRESSED if row == stressed else MUTED
        shapes.append(
            f'<rect x="{left:.0f}" y="{y + 4}" width="{value * scale:.1f}" height="16" fill="{colour}"/>'
        )
        # A label stays clear of the aim's line.
        end = left + value * scale
        shapes.append(
            text((aim if 0 < aim - end < VALUE_ROOM else end) + 5, y + 17, panel.format.format(value))
        )
    if panel.aim:
        shapes.append(f'<path d="M{aim:.0f} {TOP}V{bottom + 4}" stroke="{AIM}" stroke-width="2"/>')
        shapes.append(text(aim, bottom + 18, f"aim: {panel.aim:g}", f' fill="{AIM}" text-anchor="middle"'))
    return shapes


def draw(title: str, rows: Sequence[str], stressed: str, panels: Sequence[Panel]) -> str:
    height = TOP + ROW * (len(rows) + 1)
    shapes = [f"<title>{escape(title)}</title>", text(0, 18, title, ' font-size="15" font-weight="bold"')]
    for row, name in enumerate(rows):
        stress = f' fill="{STRESSED}" font-weight="bold"' * (name == stressed)
        shapes.append(text(LABELS - 10, TOP + ROW * row + 17, name, f' text-anchor="end"{stress}'))
    width = (WIDTH - LABELS) / len(panels)
    for column, panel in enumerate(panels):
        shapes += draw_panel(panel, LABELS + width * column, width, rows.index(stressed))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="system-ui, sans-serif" font-size="13" fill="{INK}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
