"""Likelihoods in which one parameter depends on other columns."""
