"""The few cell formats that our sheets use."""

from enum import Enum
from typing import NamedTuple

NAVY, BLUE, PALE_BLUE, ORANGE = "1F3864", "8FB4DE", "DDE7F3", "D9660F"
INK, GREY, RULE, WHITE = "1A1A1A", "666666", "D4D9E0", "FFFFFF"


class Font(NamedTuple):
    size: int = 10
    colour: str = INK
    bold: bool = False
    underline: bool = False


class Format(NamedTuple):
    font: Font = Font()
    fill: str = ""
    ruled: bool = True
    horizontal: str = "left"
    vertical: str = "top"
    wrap: bool = True
    number: str = ""  # a number format code; without one, the cell is for text


def _number(code: str) -> Format:
    return Format(horizontal="right", wrap=False, number=code)


_HEADER = Format(Font(colour=WHITE, bold=True), NAVY, vertical="center")
_SUBHEADER = Format(Font(colour=NAVY, bold=True), PALE_BLUE, vertical="center")


class Look(Enum):
    __hash__ = object.__hash__  # every cell looks its style up, and Enum's own hash is slow

    TITLE = Format(Font(16, NAVY, bold=True), ruled=False, vertical="center", wrap=False)
    HEADING = Format(Font(13, NAVY, bold=True), ruled=False, vertical="bottom", wrap=False)
    LEAD = Format(Font(colour=GREY), ruled=False, vertical="bottom")
    REMARK = Format(Font(colour=GREY), ruled=False)
    CAPTION = Format(Font(colour=GREY), ruled=False, horizontal="right", vertical="center")
    ALERT = Format(Font(colour="9C4A00"), "FFF4E0", ruled=False, vertical="center")
    HEADER = _HEADER
    HEADER_RIGHT = _HEADER._replace(horizontal="right")
    SUBHEADER = _SUBHEADER
    SUBHEADER_RIGHT = _SUBHEADER._replace(horizontal="right")
    TEXT = Format()
    NAME = Format(Font(bold=True))
    MUTED = Format(Font(colour=GREY))
    FAILURE = Format(Font(colour="B3261E"))
    LINK = Format(Font(colour="0B5CAD", underline=True))
    WHOLE = _number("#,##0")
    TWO_PLACES = _number("#,##0.00")
    FOUR_PLACES = _number("0.0000")
    SIX_PLACES = _number("0.000000")
    SCIENTIFIC = _number("0.000E+00")
    PERCENT = _number("0.0%")
    GENERAL = _number("General")


def look_of_number(value: float) -> Look:
    """A format that shows about four significant digits and fits a narrow column."""
    size = abs(value)
    if size == 0 or (size < 1e9 and (size >= 1e4 or size % 1 == 0)):
        return Look.WHOLE
    if not 1e-4 <= size < 1e9:
        return Look.SCIENTIFIC
    if size >= 10:
        return Look.TWO_PLACES
    return Look.FOUR_PLACES if size >= 0.1 else Look.SIX_PLACES
