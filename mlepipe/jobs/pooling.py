"""--pool: the columns of one name, over all sheets and files."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from mlepipe.errors import MleError
from mlepipe.jobs.advice import reword
from mlepipe.jobs.batch import run_tasks
from mlepipe.jobs.changes import Changes
from mlepipe.jobs.options import Options
from mlepipe.jobs.planning import Task
from mlepipe.phrases import first_few
from mlepipe.records import ColumnReport, Questions
from mlepipe.report.findings import Finding, pool_name

_Members = list[tuple[Path, Finding]]


def fit_pools(tasks: Sequence[Task], options: Options, jobs: int | None) -> list[Finding]:
    """Every file is read once ahead, since each of their sheets shows the pools."""
    ahead = replace(options, dry_run=True, only_gathers=True, by=None, linear=(), regress=())
    pools: defaultdict[str, _Members] = defaultdict(list)
    unread = []
    with closing(run_tasks(tasks, ahead, jobs, Changes())) as outcomes:
        for outcome in outcomes:
            unread += [f"{outcome.path.name} ({outcome.error})"] * bool(outcome.error)
            for finding in outcome.findings:
                pools[pool_name(finding.column)].append((outcome.path, finding))
    return [
        _pooled(members, options, unread)
        for members in pools.values()
        if len(members) > 1
        and any(finding.report.status == "fitted" for _, finding in members)
        and members[0][1].column != options.by
    ]


def _pooled(members: _Members, options: Options, unread: list[str]) -> Finding:
    from mlepipe.report.formulas import add_formulas
    from mlepipe.selection.pooling import PoolPart, pooled_report

    first, (what, names) = members[0][1], _names(members)
    reports = dict(zip(names, (finding.report for _, finding in members), strict=True))
    usable = {name: each for name, each in reports.items() if isinstance(each, PoolPart)}
    model = next(iter(usable.values()), first.report)
    is_agreed = len({report.spec and report.spec.limits for report in usable.values()}) == 1
    questions = Questions()
    try:
        if len(usable) < 2:
            raise MleError("fewer than two of them have values that can be used")
        if len({report.unit for report in usable.values()}) > 1:
            raise MleError("some of them hold durations, and others plain numbers")
        questions = options.questions_for(
            first.column, model.spec if is_agreed else None, model.number_format
        )
        report = pooled_report(first.column, usable, questions)
    except MleError as error:
        report = ColumnReport(first.column, "failed", f"its columns cannot be pooled: {error}")
    reword(report)
    add_formulas(report)
    if report.pictures:  # other processes draw them
        report.pictures = partial(list, report.pictures())
    absent = [f"{name} ({r.reason})" for name, r in reports.items() if name not in usable] + unread
    if absent:
        report.notes.insert(0, f"Not in the pool: {first_few(absent, len(absent), '; ')}.")
    if not is_agreed and questions.spec is None:
        report.notes.append("Their specifications differ; --spec gives one for all.")
    return Finding(f"{len(usable):,} {what}", first.column, "", report, pooled_over=what)


def _names(members: _Members) -> tuple[str, list[str]]:
    """What the members are, and the shortest names that tell them apart."""
    paths = {path for path, _ in members}
    stems = Counter(path.stem for path in paths)
    in_file = Counter(path for path, _ in members)
    in_sheet = Counter((path, finding.sheet) for path, finding in members)
    names = []
    for path, finding in members:
        file = (path.stem if stems[path.stem] == 1 else str(path)) * (len(paths) > 1)
        is_shared = in_sheet[path, finding.sheet] > 1
        parts = file, finding.sheet * (in_file[path] > 1), finding.range * is_shared
        names.append(" ".join(filter(None, parts)))
    if len(in_file) == len(members):
        return "files", names
    return "sheets" if len(in_sheet) == len(members) else "tables", names
