"""The XML of a worksheet part. Strings are inline, which leaves the shared strings alone."""

from functools import lru_cache

from mlepipe.xlsx.draft import Cell, Draft, Figure
from mlepipe.xlsx.letters import column_letters
from mlepipe.xlsx.looks import NAVY, Look
from mlepipe.xlsx.markup import DECLARATION, Namespaces, escape, escape_string

DRAWING_ID = "rId1"


def worksheet_markup(
    draft: Draft, styles: dict[Look, int], namespaces: Namespaces, code_name: str
) -> str:
    """`code_name` is what macros call the sheet, if anything."""
    code = f' codeName="{escape(code_name)}"' if code_name else ""
    outline = ' outlineLevelRow="1"' * any(row.folded for row in draft.rows)
    columns = "".join(
        f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>'
        for number, width in enumerate(draft.widths, 1)
    )
    rows, merges, links = _rows(draft, styles)
    return "".join(
        [
            f'{DECLARATION}<worksheet xmlns="{namespaces.main}" '
            f'xmlns:r="{namespaces.relationships}">',
            f'<sheetPr{code}><tabColor rgb="FF{NAVY}"/><outlinePr summaryBelow="0"/>',
            '<pageSetUpPr fitToPage="1"/></sheetPr>',
            f'<dimension ref="A1:{column_letters(len(draft.widths) - 1)}{len(draft.rows)}"/>',
            '<sheetViews><sheetView showGridLines="0" workbookViewId="0">',
            f'<pane ySplit="{draft.frozen_rows}" topLeftCell="A{draft.frozen_rows + 1}" ',
            'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>',
            f'<sheetFormatPr defaultRowHeight="15"{outline}/>',
            f"<cols>{columns}</cols><sheetData>{''.join(rows)}</sheetData>",
            _listed("mergeCells", merges, f' count="{len(merges)}"'),
            _listed("hyperlinks", links),
            '<pageMargins left="0.4" right="0.4" top="0.5" bottom="0.6" ',
            'header="0.3" footer="0.3"/>',
            '<pageSetup fitToHeight="0" orientation="landscape"/>',
            "<headerFooter><oddFooter>&amp;L&amp;F&amp;R&amp;P / &amp;N</oddFooter></headerFooter>",
            f'<drawing r:id="{DRAWING_ID}"/>' if draft.charts else "",
            "</worksheet>",
        ]
    )


def _listed(tag: str, items: list[str], attributes: str = "") -> str:
    """The schema allows none of these lists to be empty."""
    return f"<{tag}{attributes}>{''.join(items)}</{tag}>" if items else ""


def _rows(draft: Draft, styles: dict[Look, int]) -> tuple[list[str], list[str], list[str]]:
    letters = [column_letters(column) for column in range(len(draft.widths))]
    pieces, merges, links = [], [], []
    for number, row in enumerate(draft.rows, 1):
        if row.folded:
            state = ' hidden="1" outlineLevel="1"'
        else:
            state = ' collapsed="1"' * (number < len(draft.rows) and draft.rows[number].folded)
        pieces.append(f'<row r="{number}" ht="{row.height}" customHeight="1"{state}>')
        for column, cell in row.cells:
            address, style = f"{letters[column]}{number}", styles[cell.look]
            pieces.append(f'<c r="{address}" s="{style}"{_content(cell)}')
            if cell.span > 1:
                covered = letters[column + 1 : column + cell.span]
                pieces += [f'<c r="{letter}{number}" s="{style}"/>' for letter in covered]
                merges.append(f'<mergeCell ref="{address}:{covered[-1]}{number}"/>')
            if cell.link:
                links.append(f'<hyperlink ref="{address}" location="{escape_string(cell.link)}"/>')
        pieces.append("</row>")
    return pieces, merges, links


def _content(cell: Cell) -> str:
    if isinstance(cell.value, Figure):
        return f"><v>{cell.value.text}</v></c>"
    return "/>" if cell.value is None else _text_content(cell.value)


@lru_cache(maxsize=1024)  # names and families repeat on many rows
def _text_content(text: str) -> str:
    return f' t="inlineStr"><is><t>{escape_string(text)}</t></is></c>'
