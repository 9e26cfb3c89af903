"""From a distribution and what was seen of a sample to estimates and their intervals."""
