"""What a column's name suggests. A name only ever tips a decision that the values allow."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_KEYS = _words("id ids uid uuid guid key pk sku isbn ean upc ssn mrn phone tel telephone fax")
_POSTCODES = _words("zip zipcode postcode postalcode postal plz fips")
_NUMBERED = _words("no nr num number # ref")
_ENTITIES = _words(
    "account acct case customer employee invoice item line lot member order part patient phone "
    "policy receipt record reference row sample serial student subject ticket tracking transaction"
)
_COUNTS = _words("count counts qty quantity visits claims defects errors calls")
_YEARS = _words("year yr yob jahr année año anno vintage built born founded")
_MEASURES = _words(
    "amount area balance calories cost distance elevation g gram grams height income kcal kg "
    "length m mass ml mm price rent revenue rpm salary sales score size sqft value volume weight"
)
_SIGNED = _words(
    "anomaly balance bias change delta deviation diff difference drift earnings error gain growth "
    "inflation log margin net offset pnl profit residual return returns temp temperature trend z"
)
_LINKS = _words("by per on of has have with is via in")  # "sales per sku" holds no keys
_DURATIONS = _words(
    "time times duration life lifetime lifespan survival tenure followup futime ttf cycles "
    "seconds secs minutes mins hours hrs days weeks months years miles mileage km"
)
_EVENTS = _words("event events failed failure fail died dead death churned")


class Hints(NamedTuple):
    key: bool  # "customer_id", "Invoice No"
    postcode: bool
    code: bool  # "product code": an identifier, unless it has only a few levels
    counts: bool
    year: bool
    measure: bool
    signed: bool  # its values may be negative
    duration: bool
    event: bool  # true where a duration was observed
    censoring: bool  # true where it was not
    status: bool  # either, or neither


@lru_cache(maxsize=4096)
def hints(name: Hashable) -> Hints:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    words = re.findall(r"[^\W\d_]+|#", spaced.casefold()) or [""]
    present, last = set(words), words[-1]
    numbered = last in _NUMBERED and len(words) > 1 and words[-2] in _ENTITIES
    head = "" if present & _LINKS else last
    return Hints(
        key=head in _KEYS or words[0] == "id" or numbered,
        postcode=head in _POSTCODES or (head == "code" and bool(present & {"post", *_POSTCODES})),
        code=head in ("code", "codes"),
        counts=bool(present & _COUNTS) or (len(words) > 1 and words[0] in {"n", *_NUMBERED}),
        year=bool(present & _YEARS),
        measure=bool(present & _MEASURES),
        signed=bool(present & _SIGNED),
        duration=bool(present & _DURATIONS),
        event=bool(present & _EVENTS),
        censoring=any(word.startswith("censor") or word == "cens" for word in words),
        status=bool(present & {"status", "outcome", "state"}),
    )
