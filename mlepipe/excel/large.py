"""Files that no sheet could hold, fitted in batches through `mlepipe.scan`."""

from pathlib import Path

from mlepipe.errors import WorkbookError
from mlepipe.excel.analysis import Roles
from mlepipe.excel.findings import Finding, Outcome
from mlepipe.excel.options import Options
from mlepipe.scanning import scan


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
        outcome.findings += [
            Finding(path.stem, names[y], "", report, roles.by_name, line=line)
            for report, line in roles.line_reports(source, x, y)
        ]
