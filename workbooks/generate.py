"""Writes the example workbooks beside this script. All of the data is simulated.

Run it as `python workbooks/generate.py`; it needs XlsxWriter, from the `dev` extra.
"""

import datetime
from collections import Counter
from pathlib import Path

import numpy as np
import xlsxwriter

FOLDER = Path(__file__).parent
START = datetime.datetime(2025, 1, 6)


def write(name, sheet_name, columns, formats, title=(), total=None):
    """One table under its `title` lines; `total` names the column to sum below it."""
    (FOLDER / name).parent.mkdir(exist_ok=True)
    with xlsxwriter.Workbook(FOLDER / name) as book:
        book.set_properties({"created": START})
        sheet = book.add_worksheet(sheet_name)
        header = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EDEDED"})
        for row, line in enumerate(title):
            sheet.write(
                row, 0, line, book.add_format({"bold": row == 0, "font_size": 14 - 3 * row})
            )
        top = len(title) + 1 if title else 0
        sheet.freeze_panes(top + 1, 0)
        for column, (heading, values) in enumerate(columns.items()):
            cells = values.tolist() if isinstance(values, np.ndarray) else values
            shown = {"num_format": formats.get(heading, "General")}
            sheet.set_column(column, column, 14)
            sheet.write(top, column, heading, header)
            sheet.write_column(top + 1, column, cells, book.add_format(shown))
            if heading == total:
                foot, bold = top + 1 + len(cells), {"bold": True, "top": 1}
                span = xlsxwriter.utility.xl_range(top + 1, column, foot - 1, column)
                amount = round(sum(cell for cell in cells if isinstance(cell, float)), 2)
                sheet.write(foot, 0, "Total", book.add_format(bold))
                sheet.write(foot, column, f"=SUM({span})", book.add_format(shown | bold), amount)


def days(random, n, span):
    return [
        START + datetime.timedelta(days=int(day)) for day in np.sort(random.integers(span, size=n))
    ]


def mail(random, n=400):
    columns = {
        "message id": np.arange(50_001, 50_001 + n),
        "received": days(random, n, 60),
        "spam": (random.random(n) < 0.7).astype(int),
        "size": random.lognormal(-0.6, 0.7, n).round(3),
        "attachments": random.poisson(1.2, n),
        "folder": random.choice(
            ["Inbox", "Archive", "Projects", "Receipts"], n, p=[0.5, 0.25, 0.15, 0.1]
        ),
    }
    write("mail.xlsx", "Mail", columns, {"received": "yyyy-mm-dd", "size": "0.000"})


def claims(random, n=600):
    loss = random.lognormal(7.6, 1.1, n).round(2).tolist()
    loss[41], loss[307] = "pending", "n/a"
    columns = {
        "claim no": [f"C-{number}" for number in range(24_001, 24_001 + n)],
        "reported": days(random, n, 350),
        "region": random.choice(["North", "South", "West"], n, p=[0.45, 0.35, 0.2]),
        "loss": loss,
        "days to settle": random.gamma(3.0, 14.0, n).round(1),
        "earlier claims": random.negative_binomial(1.2, 0.45, n),
    }
    title = ["Household claims, 2025", "Simulated data. Losses in euros."]
    formats = {"reported": "yyyy-mm-dd", "loss": "#,##0.00", "days to settle": "0.0"}
    write("claims.xlsx", "Claims", columns, formats, title, total="loss")


def pumps(random, n=150):
    life, watched = 9_000 * random.weibull(1.8, n), random.uniform(3_000, 16_000, n)
    load = random.normal(62, 11, n).round(1)
    columns = {
        "pump": [f"P{number:03}" for number in range(1, n + 1)],
        "hours": np.minimum(life, watched).round(),
        "failed": np.where(life <= watched, "yes", "no"),
        "load": load,
        "temperature": (28 + 0.45 * load + random.normal(0, 2.5, n)).round(1),
    }
    title = ["Pump field trial", "Simulated data. Pumps that have not failed were still running."]
    write("pumps.xlsx", "Pumps", columns, {"hours": "#,##0"}, title)


def bearings(random, n=60):
    """Units that were taken off the rig together share a row."""
    rows = []
    for design, scale in (("A", 5_200), ("B", 8_800)):
        life = (scale * random.weibull(2.1, n)).round(-1)
        stop = random.choice([2_500, 4_000, 6_000], n, p=[0.15, 0.25, 0.6])
        seen = Counter(zip(np.minimum(life, stop).tolist(), (life <= stop).tolist(), strict=True))
        rows += [(design, t, "SF"[failed], count) for (t, failed), count in sorted(seen.items())]
    columns = dict(zip(("Design", "Hours", "F/S", "Qty"), zip(*rows, strict=True), strict=True))
    title = ["Bearing life test", "Simulated data. F is failed, and S suspended."]
    write("bearings.xlsx", "Test", columns, {"Hours": "#,##0"}, title)


def wells(random, n=48):
    lead, limit = random.lognormal(0.5, 1.4, n).round(2), random.choice([0.5, 1.0], n, p=[0.7, 0.3])
    arsenic = random.lognormal(1.1, 0.7, n).round(1)
    columns = {
        "Sample": [f"W-{number}" for number in range(101, 101 + n)],
        "Lead": [f"<{d:g}" if x < d else x for x, d in zip(lead.tolist(), limit, strict=True)],
        "Arsenic": np.maximum(arsenic, 2.0),
        "Arsenic qualifier": np.where(arsenic < 2, "U", ""),
    }
    write("wells.xlsx", "Results", columns, {}, ["Well water", "Simulated data, in µg/L."])


def losses(random, n=700):
    loss, deductible = random.lognormal(7.8, 1.3, n).round(2), random.choice([500, 1_000], n)
    is_reported = loss > deductible  # the others never reach the insurer
    columns = {
        "Loss": np.minimum(loss, 40_000)[is_reported],
        "Deductible": deductible[is_reported],
        "Limit": [40_000] * int(is_reported.sum()),
    }
    formats = {"Loss": "#,##0.00", "Deductible": "#,##0", "Limit": "#,##0"}
    write("losses.xlsx", "Losses", columns, formats, ["Property losses", "Simulated data."])


def floods(random, n=45):
    flow = 120 + 42 * ((-np.log(random.random(n))) ** -0.2 - 1) / 0.2
    columns = {"Year": np.arange(2025 - n, 2025), "Peak flow": flow.round(1)}
    title = ["Annual maximum flows", "Simulated data, in m³/s."]
    write("floods.xlsx", "Gauge", columns, {"Peak flow": "0.0"}, title)


def shafts(random, n=160):
    machine = random.choice(["M1", "M2"], n)
    diameter = random.normal(np.where(machine == "M1", 73.990, 74.022), 0.007).round(4)
    columns = {
        "Part": ["Nominal", "USL", "LSL", *(f"S{number:03}" for number in range(1, n + 1))],
        "Machine": ["", "", "", *machine],
        "Diameter": [74.0, 74.04, 73.96, *diameter.tolist()],
    }
    title = ["Shaft inspection", "Simulated data, in mm."]
    write("shafts.xlsx", "Shafts", columns, {"Diameter": "0.0000"}, title)


def calls(random, n=300):
    columns = {
        "Call": np.arange(1, n + 1),
        "Service time": random.gamma(3.0, 85.0, n).round() / 86_400,
    }
    write(
        "calls.xlsx", "Calls", columns, {"Service time": "mm:ss"}, ["Help desk", "Simulated data."]
    )


def months(random):
    for month in range(1, 13):
        n, level = random.integers(110, 150), 3.9 + 0.45 * (month in (7, 12))
        columns = {"Order value": random.lognormal(level, 0.6, n).round(2)}
        write(f"months/2025-{month:02}.xlsx", "Orders", columns, {"Order value": "0.00"})


if __name__ == "__main__":
    examples = mail, claims, pumps, bearings, wells, losses, floods, shafts, calls, months
    for seed, example in enumerate(examples, 1):
        example(np.random.default_rng(seed))
