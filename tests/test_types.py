"""The manual's examples type-check, and calls have their real types."""

import re
import subprocess
import sys

from tests.test_docs import ROOT, blocks
from tools import write_stub

# A line that ends in "# wrong" must be refused.
CALLS = """
from typing import assert_type

import pandas as pd
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import mlepipe
from mlepipe import Fit, Fits

scan = mlepipe.scan("lake")
fit = assert_type(scan.weibull("x", event="failed", shape=2, shifted=True), Fit)
fits = assert_type(scan.gamma("x", by="host"), Fits)
assert_type(scan.gamma(["x", "y"]), Fits)
assert_type(scan.fit("x", "gev", truncated_below=3), Fit)
assert_type(scan.regress("y ~ x", "weibull", event="failed").at(x=1), Fit)
assert_type(scan.linear("x", "y", by=["a", "b"]), Fits)
assert_type(scan.groupby("host").normal("x"), pd.DataFrame)
assert_type(fits["a"], Fit)
assert_type(fit.shape, float)
assert_type(fit.n, int)
assert_type(fit.verdict, str)
assert_type(fit.quantile(0.9, side="lower"), pd.DataFrame)
assert_type(fits.return_level([10, 100]), pd.DataFrame)
assert_type(fit.sf(3.0), float)
assert_type(fits.sf(pl.DataFrame()), pl.Series)
assert_type(fit.plot("probability"), Figure)
assert_type(fits.plot(ax=Figure().add_subplot()), Axes)
assert_type(mlepipe.from_json("").quantile(0.5), pd.DataFrame)
assert_type(mlepipe.Accumulator("auto").update([1.0]).fit()["a"].to_json(), str)
scan.normal("x", components=2, **{"mu[1]": 0.0})
scan.gama("x")  # wrong
scan.gamma("x", evnt="failed")  # wrong
scan.normal("x", trials=3)  # wrong
fit.quantile(0.9, side="left")  # wrong
fit.plot("histogram")  # wrong
mlepipe.scna("lake")  # wrong
"""
# A page is a notebook, whose names are used again for other things.
LENIENT = """# mypy: allow-redefinition, allow-untyped-defs
# mypy: disable-error-code="no-redef,var-annotated"
import mlepipe
"""


def as_program(page):
    """No checker follows `df.mle`, so each such call goes through `scan`, as the manual advises."""
    text = "\n".join(blocks(page, "python"))
    in_polars = re.findall(r"(\w+) = pl\.", text)

    def scanned(call):
        return call[0] if call[1] in in_polars else f"mlepipe.scan({call[1]})"

    text = re.sub(r'(?<![\w.\])])(\w+)\.mle(?=\.\w+\(\s*["\[])', scanned, text)
    return LENIENT + text.replace(".mle.", '.__getattribute__("mle").')


def test_the_stub_is_current():
    assert write_stub.STUB.read_text("utf-8") == write_stub.stub(), "run python -m tools.write_stub"


def test_mypy_follows_the_manual(tmp_path):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    programs = {f"{page.stem.replace('-', '_')}_page.py": as_program(page) for page in pages}
    del programs["architecture_page.py"]  # its example is a part of the package
    for name, text in (programs | {"calls.py": CALLS}).items():
        (tmp_path / name).write_text(text, "utf-8")
    command = [sys.executable, "-m", "mypy", "--no-error-summary", str(tmp_path)]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    refused = set(re.findall(r"(\w+\.pyi?):(\d+): error", report))
    wrong = (n for n, line in enumerate(CALLS.split("\n"), 1) if line.endswith("# wrong"))
    assert refused == {("calls.py", str(n)) for n in wrong}, report
