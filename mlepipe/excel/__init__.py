"""Workbooks: read their tables, fit them, and add a sheet of results to a copy."""

from typing import Any

__all__ = ["fit_workbook"]


def __getattr__(name: str) -> Any:
    # On demand, so that reading a file does not load the fitting engine.
    if name == "fit_workbook":
        from mlepipe.excel.api import fit_workbook

        return fit_workbook
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
