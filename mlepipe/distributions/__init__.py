"""Distributions, which know nothing of data: a file for each family, and their wrappers."""
