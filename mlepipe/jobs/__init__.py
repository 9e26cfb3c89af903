"""Fitting files: which are meant, running them, and what may be overwritten."""
