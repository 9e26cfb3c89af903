"""Cells as people type them: what each holds, where a table stands, and CSV files.

A sheet goes through `grid` (kinds of cell), `regions` (one table each), `layout` (header,
observations, totals) and `columns` (types). `batches.CsvFile` reads a CSV file of any size by the
same rules; it is not imported here, because it needs polars.
"""
