"""Conditional likelihoods: linear, logistic and Poisson regression."""
