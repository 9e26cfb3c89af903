"""The columns of a report, and the headings of its sections."""

from collections.abc import Iterable, Sequence

from mlepipe.report.findings import Finding
from mlepipe.xlsx.draft import Cell, Draft, reference
from mlepipe.xlsx.looks import Look

WIDTHS = (23, 19, 27, 12, 12, 12, 11, 21, 16)  # together as wide as a page at its full size
ACROSS = len(WIDTHS)

Rows = Iterable[Sequence[Cell]]


def add_heading(draft: Draft, title: str, remark: str) -> None:
    beside = Cell(remark, Look.LEAD, ACROSS - 2)
    draft.add(Cell(title, Look.HEADING, 2), beside, height=38)


def add_section(draft: Draft, title: str, remark: str, header: list[Cell], rows: Rows) -> None:
    """Nothing, if there are no rows."""
    for index, row in enumerate(rows):
        if index == 0:
            add_heading(draft, title, remark)
            draft.add(*header)
        draft.add(*row)


def add_alert(draft: Draft, text: str) -> None:
    draft.add(Cell(text, Look.ALERT, ACROSS))


def left(*titles: str, span: int = 1) -> list[Cell]:
    return [Cell(title, Look.SUBHEADER, span) for title in titles]


def right(*titles: str) -> list[Cell]:
    return [Cell(title, Look.SUBHEADER_RIGHT) for title in titles]


def lead(finding: Finding) -> tuple[Cell, Cell]:
    """Every row repeats these, so that a lookup formula can find it."""
    return Cell(finding.label), Cell(finding.report.family)


def place(sheet: str, cells: str, linked: bool) -> Cell:
    """`linked` says whether that sheet is in the same workbook as ours."""
    text = f"{sheet}!{cells}" if cells else sheet
    return Cell(text, Look.LINK, link=reference(sheet, cells)) if linked and cells else Cell(text)
