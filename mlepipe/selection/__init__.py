"""The automatic choice: what kind of column this is, which families suit it, and which wins."""

from mlepipe.selection.all_columns import column_table
from mlepipe.selection.entry_points import choose_by_group, choose_fit, comparison

__all__ = ["choose_by_group", "choose_fit", "column_table", "comparison"]
