"""The XML of a worksheet part. Strings are inline, which leaves the shared strings alone."""

import html
import re
from functools import lru_cache

from mlepipe.xlsx.draft import Cell, Draft, Figure
from mlepipe.xlsx.letters import column_letters, column_number
from mlepipe.xlsx.looks import GREY, INK, NAVY, Look
from mlepipe.xlsx.markup import DECLARATION, Namespaces, escape, escape_string

DRAWING_ID = "rId1"
_FORMULA_CELL = re.compile(rb"<(?:[\w.-]+:)?c\b([^<>]*)>\s*<(?:[\w.-]+:)?f\b[^<>]*>([^<]*)")
_ADDRESS = re.compile(rb"\sr=[\"']([A-Z]+)(\d+)")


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
            f'<pageSetUpPr fitToPage="{draft.is_one_page_wide:d}"/></sheetPr>',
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


def formulas_in(markup: bytes) -> dict[tuple[int, int], str]:
    """Of any worksheet part, by row and column from 0. A cell without an address is put at -1."""
    found = {}
    for attributes, text in _FORMULA_CELL.findall(markup):
        address = _ADDRESS.search(attributes)
        row, column = (int(address[2]), column_number(address[1].decode())) if address else (0, 0)
        found[row - 1, column - 1] = html.unescape(text.decode(errors="replace"))
    return found


def _listed(tag: str, items: list[str], attributes: str = "") -> str:
    """The schema allows none of these lists to be empty."""
    return f"<{tag}{attributes}>{''.join(items)}</{tag}>" if items else ""


def _rows(draft: Draft, styles: dict[Look, int]) -> tuple[list[str], list[str], list[str]]:
    letters = [column_letters(column) for column in range(len(draft.widths))]
    pieces, merges, links = [], [], []
    # Each number is spelled once, and not for every cell.
    style_texts = {look: str(style) for look, style in styles.items()}
    for count, row in enumerate(draft.rows, 1):
        number = str(count)
        if row.folded:
            state = ' hidden="1" outlineLevel="1"'
        else:
            state = ' collapsed="1"' * (count < len(draft.rows) and draft.rows[count].folded)
        pieces.append(f'<row r="{number}" ht="{row.height}" customHeight="1"{state}>')
        for column, cell in row.cells:
            address, style = f"{letters[column]}{number}", style_texts[cell.look]
            pieces.append(f'<c r="{address}" s="{style}"{_content(cell)}')
            if cell.span > 1:
                covered = letters[column + 1 : column + cell.span]
                pieces += [f'<c r="{letter}{number}" s="{style}"/>' for letter in covered]
                merges.append(f'<mergeCell ref="{address}:{covered[-1]}{number}"/>')
            if cell.link:
                links.append(f'<hyperlink ref="{address}" location="{escape_string(cell.link)}"/>')
        if row.figures:
            pieces += [
                f'<c r="{letter}{number}"><v>{figure}</v></c>'
                for letter, figure in zip(letters[1:], row.figures, strict=False)
                if figure
            ]
        pieces.append("</row>")
    return pieces, merges, links


def _content(cell: Cell) -> str:
    value = cell.value
    if cell.formula:
        formula = f"<f>{escape(cell.formula)}</f>"
        if isinstance(value, Figure):
            return f">{formula}<v>{value.text}</v></c>"
        return f' t="str">{formula}<v>{escape_string(str(value or ""))}</v></c>'
    if isinstance(value, Figure):
        return f"><v>{value.text}</v></c>"
    if value is None:
        return "/>"
    return _tiered_content(str(value), *cell.tiers) if cell.tiers else _text_content(value)


def _tiered_content(text: str, bold: int, plain: int) -> str:
    """The schema has no xml:space, so a run takes the character before its line feed too."""
    lines = text.split("\n")
    first, second = (
        len("\n".join(lines[:count]).rstrip()) - (0 < count < len(lines))
        for count in (bold, bold + plain)
    )
    tiers = ("<b/>", INK, text[:first]), ("", INK, text[first:second]), ("", GREY, text[second:])
    runs = "".join(
        f'<r><rPr>{weight}<sz val="10"/><color rgb="FF{colour}"/><rFont val="Calibri"/></rPr>'
        f"<t>{escape_string(own)}</t></r>"
        for weight, colour, own in tiers
        if own
    )
    return f' t="inlineStr"><is>{runs}</is></c>'


@lru_cache(maxsize=1024)  # names and families repeat on many rows
def _text_content(text: str) -> str:
    return f' t="inlineStr"><is><t>{escape_string(text)}</t></is></c>'
