"""Generated CSV files with oddities at random places, and the truth about them."""

from dataclasses import dataclass

import numpy as np

AMOUNTS = {
    "prices": lambda rng, n: rng.gamma(4, 30, n).round(2),
    "losses": lambda rng, n: -rng.normal(60, 5, n).round(2),
    "balances": lambda rng, n: rng.normal(0, 500, n).round(2),
    "skewed": lambda rng, n: rng.lognormal(3, 2, n).round(2) + 0.01,
    "counts": lambda rng, n: rng.poisson(400, n).astype(float),
    "unrounded": lambda rng, n: rng.weibull(1.5, n),
}
ITEMS = ["desk", "lamp", "Köln", "cable tie", "Total Recall", "Max", "NA"]
ODD_ITEMS = ['27" monitor', '"Lee, Jr"', ' "Lee; Jr"', '"two\nlines"', '"say ""hi"", then"', ""]
ROWS = ["blank", "empty fields", "header", "item", "marker", "balance", "heading", "many blanks"]
TOTALS = ["none", "none", "first", "last", "halfway", "groups", "parents"]
ENDS = ["", "", "Source: survey", "\nNote: rounded", "trailer", "cut"]


@dataclass
class Planted:
    text: str
    amounts: list[float]  # of the observations, NaN where one is missing
    left_out: int  # filled records that are neither the header nor observations
    story: str


def plant(seed, count):
    """Each observation has a date, an item, a quantity and an amount, or some of those."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    kind, totals, end = pick(list(AMOUNTS)), pick(TOTALS), pick(ENDS)
    names = pick([["item", "amount"], ["date", "item", "amount"], ["item", "qty", "amount"]])
    separator, label = pick(",,;\t"), pick(["Total", "Subtotal", "SUMME", ""])
    amounts, quantities = AMOUNTS[kind](rng, count), rng.integers(1, 9, count)
    items = rng.choice(ITEMS, count, p=[0.3, 0.3, 0.2, 0.17, 0.01, 0.01, 0.01]).astype(object)

    def record(**cells):
        if isinstance(amount := cells.get("amount"), float):
            text = repr(float(amount)) if kind == "unrounded" else f"{amount:.2f}"
            cells["amount"] = text.replace(".", ",") if separator == ";" else text
        return separator.join(str(cells.get(name, "")) for name in names)

    def total(start, stop):
        amount = np.nansum(amounts[start:stop])
        return record(item=label, qty=quantities[start:stop].sum(), amount=amount)

    before = [[] for _ in range(count + 1)]  # the records in front of each observation
    oddities = [(pick(ROWS), rng.integers(3, count - 3)) for _ in range(rng.integers(0, 5))]
    for oddity, place in oddities:
        if oddity == "item":
            items[place] = pick(ODD_ITEMS)
        elif oddity == "marker":
            amounts[place] = np.nan
    size = pick([3, 5, 10, 40, 150, 500])
    groups = [(start, min(start + size, count)) for start in range(0, count - 2, size)]
    spans = {"first": [(0, count)], "last": [(0, count)], "halfway": [(0, count // 2)], "none": []}
    for start, stop in spans.get(totals, groups):
        before[start if totals in ("first", "parents") else stop].append(total(start, stop))
    for oddity, place in {place // 3: (oddity, place) for oddity, place in oddities}.values():
        before[place] += {
            "blank": [""],
            "many blanks": [""] * 60,
            "empty fields": [record()],
            "header": [separator.join(names)],
            "balance": [record(item="Closing balance", amount=1234.5)],
            "heading": [record(item=f"Floor {place}")] * (len(names) > 2),
        }.get(oddity, [])
    if end == "trailer" and "date" in names:
        before[count].append(record(date="TRAILER", amount=count))
    elif end == "cut":
        before[count].append(record(date="2024-01-09", item="desk", qty=3).rpartition(separator)[0])
    elif end != "trailer":
        before[count].append(end)

    title = pick([[], [], ["Sales report", ""]])
    records = [*title, separator.join(names)]
    for row, amount in enumerate(amounts):
        cell = pick(["", "n/a"]) if np.isnan(amount) and items[row] else amount
        date = np.datetime64("2020-01-01") + np.timedelta64(row // 7, "D")
        cells = {"date": date, "item": items[row], "qty": quantities[row], "amount": cell}
        records += [*before[row], record(**cells)]
    others = [*title, *(record for records in before for record in records)]
    left_out = sum(bool(record.strip(separator + "\n")) for record in others)
    text = "\n".join([*records, *before[count]]) + pick(["", "\n", "\n" * 51])
    story = f"{kind} {names} {separator!r} {totals}/{size} {label!r} {end!r} {oddities}"
    expected = [float(record(amount=a).split(separator)[-1].replace(",", ".")) for a in amounts]
    return Planted(text.replace("\n", pick(["\n", "\r\n"])), expected, left_out, story)
