"""The automatic choice: what kind of column this is, which families suit it, and which wins."""

from mlepipe.selection.entry_points import (
    choose_by_group,
    choose_fit,
    column_table,
    comparison,
    report_columns,
)
from mlepipe.selection.survey import Reversed, event_roles, family_and_options

__all__ = [
    "Reversed",
    "choose_by_group",
    "choose_fit",
    "column_table",
    "comparison",
    "event_roles",
    "family_and_options",
    "report_columns",
]
