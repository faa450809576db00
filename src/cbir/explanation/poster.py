"""Laying out an explanation's sections as one image."""

from collections.abc import Iterable, Sequence

from PIL import Image, ImageDraw, ImageFont

from cbir.explanation.drawings import MATCH_INK, fitted
from cbir.explanation.sections import Bar, Panel, Section

_WIDTH, _MARGIN, _GAP = 1600, 48, 24
_INNER = _WIDTH - 2 * _MARGIN
_BAR_COLUMNS = 4
_PAPER, _CARD, _RULE, _INK, _FAINT = "#ffffff", "#f3f4f6", "#d9dce1", "#16181d", "#5d6470"


def poster(title: str, summary: str, sections: Iterable[Section]) -> Image.Image:
    rows = [_space(_MARGIN), _line(title, 40, _INK), _line(summary, 24, _FAINT)]
    for section in sections:
        rows += [_space(_GAP), _line(section.title, 28, _INK), _line(section.note, 20, _FAINT), _space(_GAP // 2)]
        if section.panels:
            rows.append(_panels(section.panels))
        rows += [_bars(section.bars[i : i + _BAR_COLUMNS]) for i in range(0, len(section.bars), _BAR_COLUMNS)]

    image, top = Image.new("RGB", (_WIDTH, sum(row.height for row in rows) + _GAP), _PAPER), 0
    for row in rows:
        image.paste(row, (_MARGIN, top))
        top += row.height
    return image


def _space(height: int) -> Image.Image:
    return Image.new("RGB", (_INNER, height), _PAPER)


def _write(image: Image.Image, place: tuple[int, int], text: str, size: int, colour: str) -> None:
    ImageDraw.Draw(image).text(place, text, colour, ImageFont.load_default(size))


def _line(text: str, size: int, colour: str) -> Image.Image:
    row = _space(size * 3 // 2)
    _write(row, (0, 0), text, size, colour)
    return row


def _column_width(columns: int) -> int:
    return (_INNER + _GAP) // columns - _GAP


def _panels(panels: Sequence[Panel]) -> Image.Image:
    width = _column_width(len(panels))
    height = width * 3 // 4
    row = _space(height + 32 + _GAP)
    for column, panel in enumerate(panels):
        left = column * (width + _GAP)
        row.paste(_CARD, (left, 0, left + width, height))
        _fit(panel.image, row, (left, 0), (width, height))
        _write(row, (left, height + 8), panel.caption, 20, _INK)
    return row


def _bars(bars: Sequence[Bar]) -> Image.Image:
    width, padding = _column_width(_BAR_COLUMNS), 14
    tile = (width - 3 * padding) // 2, (width - 3 * padding) * 3 // 8
    top = padding + (tile[1] + padding if bars[0].images else 0)
    height = top + 70 + padding
    row = _space(height + _GAP)
    draw = ImageDraw.Draw(row)
    for column, bar in enumerate(bars):
        left = column * (width + _GAP) + padding
        right = left + width - 2 * padding
        draw.rounded_rectangle((left - padding, 0, right + padding, height), 8, _CARD)
        for position, image in enumerate(bar.images):
            _fit(image, row, (left + position * (tile[0] + padding), padding), tile)
        _write(row, (left, top), bar.label, 20, _INK)
        _write(row, (left, top + 28), bar.detail, 18, _FAINT)
        for share, colour in (1, _RULE), (bar.share, MATCH_INK):
            draw.rounded_rectangle((left, top + 60, left + share * (right - left), top + 67), 3, colour)
    return row


def _fit(image: Image.Image, onto: Image.Image, corner: tuple[int, int], room: tuple[int, int]) -> None:
    width, height = fitted(image.size, room)
    place = corner[0] + (room[0] - width) // 2, corner[1] + (room[1] - height) // 2
    onto.paste(image.resize((width, height), Image.Resampling.LANCZOS), place)
