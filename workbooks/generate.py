"""Writes the example workbooks beside this script. All of the data is simulated.

Run it as `python workbooks/generate.py`; it needs XlsxWriter, from the `dev` extra.
"""

import datetime
from pathlib import Path

import numpy as np
import xlsxwriter

FOLDER = Path(__file__).parent
START = datetime.datetime(2025, 1, 6)


def write(name, sheet_name, columns, formats, title=(), total=None):
    """One table under its `title` lines; `total` names the column to sum below it."""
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


if __name__ == "__main__":
    for seed, example in enumerate((mail, claims, pumps), 1):
        example(np.random.default_rng(seed))
