"""Putting a file on disk so that no crash leaves half of it."""
