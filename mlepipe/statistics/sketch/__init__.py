"""A few weighted points that stand for any number of values in the sum of a smooth function."""
