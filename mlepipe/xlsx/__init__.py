"""An Office Open XML package (ECMA-376), its markup, and the graft of a sheet into it."""
