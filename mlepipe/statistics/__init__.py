"""Mergeable statistics, each beside its kernel."""
