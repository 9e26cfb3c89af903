"""Files that no sheet could hold, fitted in batches through `mlepipe.scan`."""

from collections.abc import Hashable, Sequence
from pathlib import Path

import pandas as pd

from mlepipe.errors import WorkbookError
from mlepipe.excel.analysis import Roles
from mlepipe.excel.findings import Finding, Outcome
from mlepipe.excel.lines import fit_lines
from mlepipe.excel.options import Options
from mlepipe.scanning import scan
from mlepipe.sources.tables import Files


def analyse_large(path: Path, options: Options, outcome: Outcome) -> None:
    """Add the file's findings to the outcome."""
    if options.sheets or options.cell_range:
        raise WorkbookError("it is read in batches, so --sheet and --range do not apply to it")
    source = scan(path).source
    names = {column: str(column) for column in source.columns}
    options.check_columns([list(names.values())])
    roles = Roles.of(names, options, "it")
    outcome.findings += [
        Finding(path.stem, names[report.column], "", report, roles.by_name)
        for report in roles.reports(source)
    ]
    for x, y in roles.lines:
        frame = _load(path, [x, y] if roles.by is None else [x, y, roles.by])
        outcome.findings += [
            Finding(path.stem, names[y], "", report, roles.by_name, line=line)
            for report, line in fit_lines(frame, x, y, roles.by, names)
        ]


def _load(path: Path, columns: Sequence[Hashable]) -> pd.DataFrame:
    """A line's chart picks its points from all rows, so its columns are held in memory."""
    part = next(Files([path]).parts())
    batches = [pd.DataFrame(batch) for batch in part.batches(columns)]
    return pd.concat(batches, ignore_index=True) if batches else pd.DataFrame(columns=columns)
