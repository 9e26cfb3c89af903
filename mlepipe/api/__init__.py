"""The ways in: the accessor, `scan` and `Accumulator`, and the methods that they share."""
