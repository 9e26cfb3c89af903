"""Cells as people type them: what each holds, where a table stands, and which rows are its data.

A sheet goes through `grid` (kinds of cell), `regions` (one table each), `layout` (header and rows)
and `columns` (types). `layout` has a `survey` gather the detectors' `evidence` a block at a time,
so that `csv` can read a file of any size by the same rules.
"""
