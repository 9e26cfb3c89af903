"""What people write without mlepipe: read a workbook, fit five families with SciPy, save.

Run as `python workbook_peers.py pandas|fastexcel FILE...`. It never imports mlepipe.
"""

import sys
from pathlib import Path

import pandas as pd
from scipy import stats

# As in mlepipe, the positive families have no location.
FAMILIES = {
    stats.norm: {},
    stats.lognorm: {"floc": 0},
    stats.gamma: {"floc": 0},
    stats.weibull_min: {"floc": 0},
    stats.expon: {"floc": 0},
}


def best_fits(columns):
    rows = []
    for name, values in columns:
        if values.dtype.kind != "f":
            shares = pd.Series(values).value_counts(normalize=True)
            rows.append((name, None, "categorical", str(shares.head().to_dict())))
            continue
        fits = []
        for family, fixed in FAMILIES.items():
            params = family.fit(values, **fixed)
            aic = 2 * (len(params) - len(fixed)) - 2 * family.logpdf(values, *params).sum()
            fits.append((aic, family.name, str(params)))
        rows.append((name, *min(fits)))
    return pd.DataFrame(rows, columns=["column", "aic", "family", "params"])


def with_pandas(path):
    frames = pd.read_excel(path, sheet_name=None).values()
    results = best_fits((name, f[name].dropna().to_numpy()) for f in frames for name in f)
    with pd.ExcelWriter(path, mode="a", engine="openpyxl", if_sheet_exists="replace") as writer:
        results.to_excel(writer, sheet_name="Fits")


def with_fastexcel(path):
    import fastexcel

    book = fastexcel.read_excel(path)
    frames = (book.load_sheet(name).to_polars() for name in book.sheet_names)
    results = best_fits((c.name, c.drop_nulls().to_numpy()) for f in frames for c in f)
    results.to_excel(path.with_suffix(".fits.xlsx"))


if __name__ == "__main__":
    script = {"pandas": with_pandas, "fastexcel": with_fastexcel}[sys.argv[1]]
    for file in sys.argv[2:]:
        script(Path(file))
