"""What one piece of text stands for: a number, a date, a missing value or a label."""

import math
import re
import unicodedata

# Kinds of cell. Those from NUMBER on are values; a row that holds one is a candidate for data.
EMPTY, TEXT, QUANTITY, MARKER, NUMBER, DATE, BOOLEAN, ERROR, UNCALCULATED = range(9)

# How a number was typed, as bit flags. POINT and COMMA prove the decimal mark. The two LONE
# flags stand for 1.234 and 1,234, whose meaning depends on it.
POINT, COMMA, LONE_POINT, LONE_COMMA, CODE, PERCENT, MONEY, BRACKETS = (1 << i for i in range(8))

CURRENCY = re.compile(
    r"(?:US|AU?|CA?|NZ|HK|R)?\$|[£€¥₹₩₽₺₪₫฿₱₦]|zł|Kč|kr\.?"
    r"|USD|EUR|GBP|CHF|JPY|CAD|AUD|NZD|CNY|INR|SEK|NOK|DKK|PLN|BRL|ZAR|MXN"
)
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{CURRENCY.pattern})? ?(?P<inner>[-+(])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]{1,3})?"
    rf" ?(?:(?P<percent>%)|(?P<after>{CURRENCY.pattern}))?(?P<close>[-)])?"
)
# Groups of three, or the Indian 12,34,567.
_GROUPED = r"[1-9][0-9]{{0,2}}(?:(?P<mark>[{0}' ])[0-9]{{3}}(?:(?P=mark)[0-9]{{3}})*{1})"
_INDIAN = r"|(?:,[0-9]{2})+,[0-9]{3}"
_WITH_POINT = re.compile(rf"(?:[0-9]*|{_GROUPED.format(',', _INDIAN)})(?:\.[0-9]*)?")
_WITH_COMMA = re.compile(rf"(?:[0-9]*|{_GROUPED.format('.', '')})(?:,[0-9]+)?")
_NOT_DIGIT_OR = {mark: re.compile(rf"[^0-9{mark}]") for mark in ".,"}
_SIGNS = str.maketrans({"−": "-", "–": "-", "—": "-", "’": "'", "\u200b": "", "\ufeff": ""})
EXACT_DIGITS = 15
FLAG_WORDS = {
    **dict.fromkeys(["yes", "y", "true", "1"], True),
    **dict.fromkeys(["no", "n", "false", "0"], False),
}

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?"
_DATE = re.compile(
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ t,]+{_TIME})?|{_TIME}"
    r"|(?:\d+ days?,? )?\d{1,5}:\d\d(?::\d\d)?(?:[.,]\d+)?",
    re.IGNORECASE,
)
_MARKER = re.compile(
    r"[-.?_*:/]{1,4}|#?n[./]?a\.?|n[./]d\.?|nan|nat|null|none|missing|<na>|\\n|k\.a\."
    rf"|\((?:na|blank|null)\)|not (?:available|applicable)|(?:{CURRENCY.pattern}) ?-",
    re.IGNORECASE,
)
_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|#{2,})|Err:\d+")
_QUANTITY = re.compile(
    r"(?P<bound>(?:[<>≤≥~≈±]=?|\+/-) ?)?(?P<number>[-+]?[.,]?[0-9](?:[0-9.,]*[0-9])?)"
    r" ?(?P<unit>[^\s\d.,:/-][^\s\d]{0,11}(?:(?<=m)\d)?)?"
)


def fold(text: str) -> str:
    """Fold full-width digits, no-break spaces and typographic dashes into ASCII."""
    if not text.isascii():
        # Compatibility folding would turn the footnote of 12² into the number 122.
        text = "".join(
            c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
        ).translate(_SIGNS)
    return text.strip()


def read_text(text: str) -> tuple[int, float, int]:
    """Return the kind of `text`, its number (or NaN), and the flags of how it was typed.

    A LONE number gets the value that it has where the decimal mark is a point.
    """
    if len(text) > 60 and len(text.strip()) > 60:
        return TEXT, math.nan, 0
    text = fold(text)
    if not text:
        return EMPTY, math.nan, 0
    if text.isalpha() and len(text) > len("missing"):
        return TEXT, math.nan, 0
    # An apostrophe is how Excel users force a number to be text; exports keep it. ~5 is about 5.
    if number := _read_number(text[1:].lstrip() if text[0] in "~≈" else text.removeprefix("'")):
        return NUMBER, *number
    if text.lower() in ("true", "false"):
        return BOOLEAN, math.nan, 0
    for kind, pattern in _PATTERNS:
        if pattern.fullmatch(text):
            return kind, math.nan, 0
    return TEXT, math.nan, 0


_PATTERNS = ((ERROR, _ERROR), (MARKER, _MARKER), (DATE, _DATE), (QUANTITY, _QUANTITY))


def _read_number(text: str) -> tuple[float, int] | None:
    match = _NUMBER.fullmatch(text)
    if not match:
        return None
    signs = "".join(match[part] or "" for part in ("open", "sign", "inner", "close"))
    if signs not in ("", "+", "-", "()"):
        return None
    digits = match["digits"]
    with_point, with_comma = _WITH_POINT.fullmatch(digits), _WITH_COMMA.fullmatch(digits)
    if not with_point and not with_comma:
        return None
    if not (with_point and with_comma):
        flags = POINT if with_point else COMMA
    elif "." in digits or "," in digits:
        flags = LONE_POINT if "." in digits else LONE_COMMA
        if match["before"] in ("$", "£", "US$") or match["exponent"]:
            with_point = None if match["exponent"] and "," in digits else with_point
            flags = POINT if with_point else COMMA
    else:
        is_key = (digits[0] == "0" and len(digits) > 1) or len(digits) > EXACT_DIGITS
        flags = CODE if is_key and digits == text else 0
    mark = "." if with_point else ","
    value = float(_NOT_DIGIT_OR[mark].sub("", digits).replace(",", ".") + (match["exponent"] or ""))
    if match["percent"]:
        value, flags = value / 100, flags | PERCENT
    if match["before"] or match["after"]:
        flags |= MONEY
    flags |= BRACKETS * (signs == "()")
    return (-value if signs in ("-", "()") else value, flags) if math.isfinite(value) else None


def read_answer(text: str) -> str | None:
    """Either "yes" or "no", however that is typed."""
    flag = FLAG_WORDS.get(fold(text).casefold().removesuffix("."))
    return None if flag is None else "yes" if flag else "no"


def split_unit(text: str) -> tuple[str, str] | None:
    """Split "12 kg" into its number and unit. A bound such as "<0.5" or "65+" gives None."""
    match = _QUANTITY.fullmatch(fold(text))
    if not match or match["bound"] or not match["unit"]:
        return None
    unit = match["unit"]
    if not (unit[0].isalpha() or unit[0] in "°‰") or unit in ("st", "nd", "rd", "th"):
        return None
    return match["number"], unit.removesuffix("s") if len(unit) > 3 else unit
