"""Every example in the manual runs, and every link leads somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import pytest
from click.testing import CliRunner

import mlepipe
from mlepipe.cli import main

mpl.use("agg")
ROOT = Path(__file__).resolve().parents[1]
every_page = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@every_page
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(
        ROOT / "workbooks", tmp_path / "workbooks", ignore=shutil.ignore_patterns("*.mle.*")
    )
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(block, names)
        for code, shown in re.findall(r"^(\S.*?) +# ([\d.]+)$", block, re.M):
            assert eval(code, names) == pytest.approx(float(shown), abs=1e-6)
    for arguments in re.findall(r"(?:^|/)mlepipe (.*)", "".join(blocks(page, "sh")), re.M):
        result = CliRunner().invoke(main, shlex.split(arguments))
        assert result.exit_code == 0, result.output


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_family_is_documented():
    text = (ROOT / "docs" / "families.md").read_text("utf-8")
    for heading in ("parameters", "`scipy.stats`"):
        table = text.split(f"| family | {heading} |")[1].split("\n\n")[0]
        listed = re.findall(r"^\| `(\w+)` \|", table, re.M)
        assert sorted(listed) == sorted(mlepipe.list_families().index)


def test_a_new_family_takes_one_file(tmp_path):
    package = shutil.copytree(Path(mlepipe.__file__).parent, tmp_path / "mlepipe")
    (example,) = blocks(ROOT / "docs" / "architecture.md", "python")
    (package / "distributions" / "families" / "rayleigh.py").write_text(example, "utf-8")
    script = """
import numpy as np, pandas as pd, mlepipe
df = pd.DataFrame({"x": np.random.default_rng(0).rayleigh(2, 100), "g": 1})
expected = np.sqrt((df.x**2).mean() / 2)
fit = df.mle.rayleigh("x")
found = [
    fit.sigma,
    df.mle.groupby("g").rayleigh("x").sigma[1],
    mlepipe.scan([df[:50], df[50:]]).rayleigh("x").sigma,
]
np.testing.assert_allclose(found, expected, rtol=1e-10)
# Above a bound b, the squares exceed b² by an exponential amount.
above = df[df.x > 1]
failed, x = above.x < 3, above.x.clip(upper=3)
truncated = x.mle.rayleigh(event=failed, truncated_below=1)
np.testing.assert_allclose(truncated.sigma**2, (x**2 - 1).sum() / (2 * failed.sum()), rtol=1e-9)
assert fit.gof().pvalue.min() > 0.01 and fit.conf_int().upper.sigma > expected
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
