"""Cells as people type them: what each holds, where a table stands, and CSV files."""
