"""Groups of countries in a list of countries: "South Asia", "OECD members", "Low income"."""

import re

import numpy as np

WORLD = r"world(?:wide)?|global|all countries|monde|mundo|welt"
_GROUP = (
    r"(?:afri|am[eé]ri)(?:cas?|que|ka)|asi(?:a|en?)|europ[ae]|oc[eé]ani[ae]|pacific|caribbean|mena"
    r"|middle east|euro(?: ?area| ?zone|pean union)|e[ua] ?\d*|oecd|ocde|opec|asean|brics|g ?\d\d?"
    r"|income|countries|economies|regions|small states|ida|ibrd|dividend|situations"
)
# A group's name has no other words, unlike "Bank of America" and "American Samoa".
_QUALIFIER = (
    r"(?:north|south|east|west){1,2}(?:ern)?|central|middle|latin[ae]?|sub ?sahar\w+|arab|baltics"
    r"|(?:high|low|upp)(?:er)?|least|less|more|develop\w+|advanced|emerging|landlocked|island"
    r"|small|heavily indebted poor|fragile and conflict affected|(?:pre|early|late|post) demo\w+"
    r"|and|the|non|members|total|average|only|blend|du|de|del|et|y|nord|norte|sud|sur|\d+"
)
_ANY_GROUP = re.compile(rf"\b(?:{WORLD}|{_GROUP})\b")
_ONLY_GROUP = re.compile(rf"(?:(?:{WORLD}|{_GROUP}|{_QUALIFIER}) )+")
_REMARK = re.compile(r"\(.*\)|:.*")
# Enough to know such a list by: they span the continents, and many languages spell them alike.
_COUNTRIES = frozenset({
    "angola", "argentina", "australia", "austria", "bangladesh", "brazil", "bulgaria", "canada",
    "chile", "china", "colombia", "egypt", "finland", "france", "germany", "ghana", "india",
    "indonesia", "italy", "japan", "kenya", "malta", "mexico", "nigeria", "pakistan", "portugal",
    "senegal", "spain", "thailand", "uruguay",
})  # fmt: skip
_MOST_NAMES = 500
_FEWEST_COUNTRIES = 20


def groups_of_countries(texts: np.ndarray, codes: np.ndarray) -> dict[int, bool]:
    """Which cells of a factorized column name such a group, and whether each surely sums up."""
    names = [str(text).strip().lower() for text in texts] if len(texts) <= _MOST_NAMES else []
    if len(_COUNTRIES.intersection(names)) < 3:
        return {}
    is_group = np.array(list(map(_is_group, names)))
    if not 0 < 2 * is_group.sum() < len(names):
        return {}
    # In a list of records, "Europe" is an origin like any other, and turns up as often as it may.
    times = np.bincount(codes)
    is_list = np.mean(times == np.median(times)) > 0.5
    is_even = is_list and times[is_group].max() <= 3 * np.median(times)
    # Beside a few countries, "Africa" stands for those not shown. One union may act as a country.
    is_sure = is_even and (~is_group).sum() >= _FEWEST_COUNTRIES and is_group.sum() > 1
    found = np.flatnonzero(is_group[codes])
    at_edge = found[0] == 0 or found[-1] == len(codes) - 1
    # Amid groups, an unknown name may be one too.
    is_block = at_edge and 4 * len(found) >= 3 * (found[-1] + 1 - found[0])
    doubted = dict.fromkeys(range(found[0], found[-1]) if is_block else (), False)
    return doubted | dict.fromkeys(found.tolist(), bool(is_sure))


def _is_group(name: str) -> bool:
    words = " ".join(re.findall(r"\w+", _REMARK.sub("", name)))
    is_named = len(words) < 80 and _ANY_GROUP.search(words) and _ONLY_GROUP.fullmatch(words + " ")
    return bool(is_named) and words not in ("south africa", "afrique du sud", "america")
