"""Workbooks and results made up for the tests."""

import io
from pathlib import Path

import numpy as np
import xlsxwriter

from mlepipe import records
from mlepipe.records import Answer, Candidate, ColumnReport, Histogram
from mlepipe.report.findings import Finding, Line, Outcome
from mlepipe.report.sheet.results import results_draft
from mlepipe.tables.workbook import LeftOut
from mlepipe.xlsx.book import Book

AWKWARD = [
    "=1+1",
    "a\x00b\x1b[31m",
    "<&\"'>",
    "_x0041_",
    "_x005F_x0041_",
    "two\r\nlines ",
    "größe 😀",
]


def user_book(rows=30, extra=None, seed=0):
    """A sheet of data with a formula, a chart and a name; `extra` adds to the XlsxWriter book."""
    random, buffer = np.random.default_rng(seed), io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["size", "spam"], book.add_format({"bold": True}))
        money = book.add_format({"num_format": "0.000"})
        sheet.write_column(1, 0, random.normal(10, 2, rows).tolist(), money)
        sheet.write_column(1, 1, (random.random(rows) < 0.5).astype(int).tolist())
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": f"=Data!$A$2:$A${rows + 1}"})
        sheet.insert_chart("E2", chart)
        book.define_name("Data!sizes", f"=Data!$A$2:$A${rows + 1}")
        if extra:
            extra(book)
    return buffer.getvalue()


def finding(name="size", mu=1 / 3):
    report = ColumnReport(
        name,
        "fitted",
        n=30,
        family="normal",
        params={"mu": mu, "sigma": 2e-7},
        se={"mu": 0.1, "sigma": float("nan")},
        intervals={"mu": (0.1, float("inf"))},
        candidates=[
            Candidate("normal", "fitted", "", -1, 2, 3, 4, 0),
            Candidate("t", "failed", name),
        ],
        sentence=f"{name} is near {mu}.",
        answers=[Answer("quantile", 0.5, 12345.678, mu, float("inf"), is_asked=True)],
        pictures=lambda: [Histogram([name, "1 to 2"], [10, 20], [11.5, 18.5])],
        formulas={"Random draw": "=NORM.INV(RAND(),0.3,2)"},
    )
    return Finding("Data", name, "A2:A31", report, left_out=[LeftOut("A7", name, "text")])


def line_finding():
    params, se = {"intercept": 1.0, "x": 2.0, "sigma": 1.0}, {"intercept": 0.5, "x": 0.0}
    report = ColumnReport("y", "fitted", n=3, family="linear", params=params, se=se)
    line = Line("x", "", 0.9, 1.2, {"intercept": 0.1, "x": 0.0}, "y", [(0, 1), (1, 3.5), (2, 5)])
    line.curve = records.Path([0, 2], [1, 5])
    return Finding("Data", "y", "B2:B31", report, line=line)


def rich_findings():
    return [
        *map(finding, AWKWARD),
        finding("huge", 1.7e308),
        finding("tiny", 5e-324),
        line_finding(),
    ]


def grafted(workbook, findings=None):
    """With no workbook, the results alone."""
    book = Book(workbook) if workbook else Book.empty()
    findings = [finding()] if findings is None else findings
    book.graft(results_draft(Outcome(Path("book.xlsx"), findings), linked=bool(workbook)))
    return book.package.to_bytes()
