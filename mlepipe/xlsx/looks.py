"""The few cell formats that our sheets use."""

from enum import Enum
from typing import NamedTuple

NAVY, BLUE, PALE_BLUE, ORANGE = "1F3864", "8FB4DE", "DDE7F3", "D9660F"
INK, GREY, RULE, WHITE = "1A1A1A", "5F5F5F", "D4D9E0", "FFFFFF"
DEEP_BLUE, PALE_ORANGE, GRID = "2F5F9E", "EDA872", "E4E8EE"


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


def _verdict(ink: str, fill: str) -> Format:
    return Format(Font(colour=ink, bold=True), fill)


def _input(code: str) -> Format:
    return _number(code)._replace(font=Font(colour="0000FF"), fill="FFFBD6")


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
    PROMPT = Format(Font(colour=GREY), horizontal="right")
    GOOD = _verdict("1E6B2E", "DFF0DF")
    ROUGH = _verdict("7A5200", "FFF0C2")
    POOR = _verdict("A31F18", "FBE0DD")
    UNSURE = _verdict(GREY, "ECECEC")
    WHOLE = _number("#,##0")
    ONE_PLACE = _number("#,##0.0")
    TWO_PLACES = _number("#,##0.00")
    THREE_PLACES = _number("0.000")
    FOUR_PLACES = _number("0.0000")
    FIVE_PLACES = _number("0.00000")
    SIX_PLACES = _number("0.000000")
    SEVEN_PLACES = _number("0.0000000")
    EIGHT_PLACES = _number("0.00000000")
    SCIENTIFIC = _number("0.000E+00")
    PERCENT = _number("0.0%")
    FINE_PERCENT = _number("0.00%")
    FINEST_PERCENT = _number("0.0000%")
    MINUTES = _number("[m]:ss")
    FINE_MINUTES = _number("[m]:ss.0")
    HOURS = _number("[h]:mm:ss")
    GENERAL = _number("General")
    INPUT = _input("General")
    PERCENT_INPUT = _input("0.0##%")
    HOURS_INPUT = _input("[h]:mm:ss")


_BY_PLACES = (
    *(Look.WHOLE, Look.ONE_PLACE, Look.TWO_PLACES, Look.THREE_PLACES, Look.FOUR_PLACES),
    *(Look.FIVE_PLACES, Look.SIX_PLACES, Look.SEVEN_PLACES, Look.EIGHT_PLACES),
)
_WIDEST = 11  # digits that fit a narrow column


def look_with_places(value: float, places: int) -> Look:
    """The format that shows so many decimals, if they fit."""
    size = abs(value)
    if size and not 1e-6 <= size < 1e9:
        return Look.SCIENTIFIC
    room = _WIDEST - len(str(int(size))) if size >= 1 else _WIDEST
    return _BY_PLACES[max(0, min(places, room, len(_BY_PLACES) - 1))]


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


def look_of_share(share: float) -> Look:
    """Two digits or more of the share, and of its complement."""
    nearer = min(share, 1 - share)
    if not 0 < nearer < 0.01:
        return Look.PERCENT
    if nearer >= 0.001:
        return Look.FINE_PERCENT
    return Look.SCIENTIFIC if share < 1e-5 else Look.FINEST_PERCENT
