"""What a column's name suggests. A name only ever tips a decision that the values allow."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from mlepipe.tables.names import Name, read_name


class Hints(NamedTuple):
    key: bool  # "customer_id", "Invoice No"
    postcode: bool
    code: bool  # "product code": an identifier, unless it has only a few levels
    counts: bool
    year: bool
    measure: bool
    signed: bool  # its values may be negative
    duration: bool


def names_duration(name: Name) -> bool:
    in_brackets = bool(name.remark & {"time", "time_unit"}) and "unit" not in name.remark
    return name.has("life", "time") or name.is_only("duration") or in_brackets


@lru_cache(maxsize=4096)
def hints(column: Hashable) -> Hints:
    name = read_name(column)
    spelled = [(w, own) for w, own in zip(name.words, name.lists, strict=True) if not w.isdigit()]
    words, lists = zip(*spelled or [("", frozenset[str]())], strict=True)
    present = name.every | name.remark
    numbered = "numbered" in lists[-1] and len(words) > 1 and "entity" in lists[-2]
    last, head = ("", frozenset[str]()) if "link" in present else (words[-1], lists[-1])
    return Hints(
        key="key" in head or words[0] == "id" or numbered,
        postcode="postcode" in head
        or (last == "code" and ("post" in words or "postcode" in present)),
        code=last in ("code", "codes"),
        counts="counts" in present
        or (len(words) > 1 and (words[0] == "n" or "numbered" in lists[0])),
        year="year" in present,
        measure="measure" in present
        or (name.has("life", "time") and not {"year", "instant"} & present and words != ("time",)),
        signed="signed" in present,
        duration=names_duration(name),
    )
