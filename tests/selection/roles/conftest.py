"""Small tables typed as text, and each way in by which their rules must be the same."""

import io
import json
import re
import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import mlepipe
from mlepipe.cli import main
from mlepipe.jobs import running
from mlepipe.selection import reports
from tests.tables.sheets import cell

WAYS = ["csv", "xlsx", "large", "frame", "scan"]


def table(**columns):
    """Underscores at the end of a name are dropped, and two within it are a space."""
    names = [name.rstrip("_").replace("__", " ") for name in columns]
    return csv_of(names, *columns.values())


def csv_of(names, *columns):
    return pd.DataFrame(list(zip(*columns, strict=True)), columns=names).to_csv(index=False)


@pytest.fixture
def fitted(tmp_path, monkeypatch):
    """The results by column, of CSV text whose rows may be parted by ' / '."""

    def run(text, *options, way="csv", **keywords):
        text, path = text.replace(" / ", "\n").strip() + "\n", tmp_path / "data.csv"
        path.write_text(text, encoding="utf-8")
        if way in ("frame", "scan"):
            source = pd.read_csv(io.StringIO(text)).mle if way == "frame" else mlepipe.scan(path)
            return source.fit_all(**keywords).to_dict("index")
        if way == "xlsx":
            book = openpyxl.Workbook()
            for line in text.splitlines():
                book.active.append(list(map(cell, line.split(","))))
            book.save(path := tmp_path / "data.xlsx")
        with monkeypatch.context() as patch:
            if way != "xlsx":  # the sheet's answers take most of the time, and one way covers them
                patch.setattr(reports, "describe", lambda *_: None)
            patch.setattr(running, "is_large", lambda *_: way == "large")
            result = CliRunner().invoke(main, ["fit", str(path), "--dry-run", "--json", *options])
        assert result.exit_code == 0, result.output
        return {record["column"]: record for record in json.loads(result.stdout)}

    return run


def advice(reason):
    """Each option that a reason names, as a shell would split it."""
    return [shlex.split(found) for found in re.findall(r"use (--.*?)(?:;|$)", reason)]


def lognormal_loglik(record, exact, below=(), above=()):
    """SciPy's, at the record's own estimates."""
    law = stats.lognorm(record["params"]["sigma"], scale=np.exp(record["params"]["mu"]))
    return law.logpdf(exact).sum() + law.logcdf(below).sum() + law.logsf(above).sum()
