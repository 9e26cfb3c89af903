"""Putting a sheet into an Office Open XML package (ECMA-376) and the package on disk."""
