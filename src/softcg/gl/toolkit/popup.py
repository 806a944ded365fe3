"""A menu that is open: panels laid over a window's picture, and the entry that the user is on."""

from dataclasses import dataclass

import numpy as np

from softcg.gl.toolkit.state import Entry, Menu, Pair, Picture, Window, paste
from softcg.gl.toolkit.text import GLUT_BITMAP_HELVETICA_12 as FONT
from softcg.gl.toolkit.text import glutBitmapLength, lines_of

ROW, BASELINE, MARGIN, ARROW = 20, 14, 10, 4
PAPER, INK, EDGE, HIGHLIGHT = (244, 244, 244), (24, 24, 24), (128, 128, 128), (48, 104, 200)


@dataclass
class Panel:
    menu: Menu
    entries: list[Entry]  # a copy, as the program may change the menu while it is open
    x: int = 0
    y: int = 0
    row: int | None = None

    @property
    def size(self) -> Pair:
        widest = max((glutBitmapLength(FONT, entry.label) for entry in self.entries), default=0)
        return widest + 3 * MARGIN + ARROW, ROW * len(self.entries) + 2

    def row_at(self, place: Pair) -> int | None:
        row = (place[1] - self.y - 1) // ROW
        return row if 0 <= place[0] - self.x < self.size[0] and 0 <= row < len(self.entries) else None

    def picture(self) -> Picture:
        width, height = self.size
        result = np.full((height, width, 3), EDGE, np.uint8)
        for row, entry in enumerate(self.entries):
            strip = result[1 + row * ROW :, 1:-1][:ROW]
            strip[:], ink = (HIGHLIGHT, PAPER) if row == self.row else (PAPER, INK)
            strip[_lettering(entry, width - 2)] = ink
        return result


class Popup:
    def __init__(self, window: Window, menu: Menu, place: Pair) -> None:
        """place: in the top-level window, as all places here are."""
        self.window = window
        self.panels: list[Panel] = []
        self._open(menu, place[0] + 1, place[1] + 1, or_ending_at=place[0])

    @property
    def choice(self) -> tuple[Menu, int] | None:
        """The menu and the value of the entry that the user is on, unless it leads to a submenu."""
        panel = self.panels[-1]
        value = None if panel.row is None else panel.entries[panel.row].value
        return None if value is None or isinstance(value, Menu) else (panel.menu, value)

    def point_at(self, place: Pair) -> bool:
        """Says whether the place is on an entry."""
        for depth, panel in reversed(list(enumerate(self.panels))):
            if (row := panel.row_at(place)) is not None:
                self._go_to(depth, row)
                return True
        self.panels[-1].row = None
        return False

    def step(self, across: int, down: int) -> None:
        """Move as the arrow keys do."""
        depth = max((depth for depth, panel in enumerate(self.panels) if panel.row is not None), default=0)
        depth = min(max(depth + across, 0), len(self.panels) - 1)
        panel = self.panels[depth]
        if panel.entries:
            row = (min(down, 0) if panel.row is None else panel.row + down) % len(panel.entries)
            # A panel taller than the window scrolls.
            panel.y = min(max(panel.y, -row * ROW), self.window.top.size[1] - (row + 1) * ROW - 2)
            self._go_to(depth, row)

    def draw(self, picture: Picture) -> None:
        for panel in self.panels:
            paste(picture[..., :3], panel.picture(), (panel.x, panel.y))

    def _go_to(self, depth: int, row: int) -> None:
        del self.panels[depth + 1 :]
        panel = self.panels[depth]
        panel.row = row
        if isinstance(submenu := panel.entries[row].value, Menu):
            self._open(submenu, panel.x + panel.size[0] - 1, panel.y + row * ROW, or_ending_at=panel.x + 1)

    def _open(self, menu: Menu, x: int, y: int, or_ending_at: int) -> None:
        panel = Panel(menu, list(menu.entries))
        (width, height), (room_x, room_y) = panel.size, self.window.top.size
        if x + width > room_x:
            x = or_ending_at - width if or_ending_at >= width else room_x - width
        panel.x, panel.y = max(x, 0), max(min(y, room_y - height), 0)
        self.panels.append(panel)


def _lettering(entry: Entry, width: int) -> np.ndarray:
    ink, x = np.zeros((ROW, width), bool), MARGIN
    for glyph in filter(None, map(FONT.glyph, lines_of(entry.label)[0])):
        rows, columns = np.nonzero(glyph.bits)
        ink[BASELINE - 1 - glyph.bottom - rows, x + glyph.left + columns] = True
        x += glyph.advance
    if isinstance(entry.value, Menu):
        for step in range(ARROW):
            ink[ROW // 2 - step - 1 : ROW // 2 + step, width - MARGIN + ARROW - 1 - step] = True
    return ink
