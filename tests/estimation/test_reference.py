"""Published data with certified or 50-digit answers."""

import json

import pandas as pd
import pytest

# Where rounding the decimal data to doubles alone costs more than the last digits.
NIST_DIGITS = {"Mavro": 13, "Michelso": 13.5, "NumAcc3": 9.4, "NumAcc4": 8.2}


def test_nist_univariate(shared):
    folder = shared / "reference" / "nist"
    for name, certified in json.loads((folder / "certified.json").read_text())[
        "univariate"
    ].items():
        fit = pd.read_csv(folder / f"{name}.csv", converters={"y": float}).mle.normal("y", ddof=1)
        assert abs(fit.mu / certified["mean"] - 1) < 2e-15, name
        assert abs(fit.sigma / certified["sd"] - 1) < 10 ** -NIST_DIGITS.get(name, 14.5), name


def test_published_fits(shared):
    folder = shared / "reference" / "published"
    for case in json.loads((folder / "expected.json").read_text(encoding="utf-8")):
        if case["predictors"]:
            continue
        fit = pd.read_csv(folder / case["file"]).mle.fit(
            case["column"],
            case["family"],
            event=case["event_column"],
            weights=case["weights_column"],
        )
        precise = case["precise"]
        assert fit.n == case["n"]
        assert fit.params.to_dict() == pytest.approx(precise["params"], rel=1e-10)
        figures = {**fit.se, "loglik": fit.loglik, "aic": fit.aic, "bic": fit.bic}
        if "ks" in precise:
            figures |= fit.gof()["statistic"].to_dict()
        for name, expected in (precise | precise["se"]).items():
            if isinstance(expected, float):
                assert figures[name] == pytest.approx(expected, rel=1e-7), (case["file"], name)
