"""Conditional likelihoods: linear, logistic and Poisson regression."""

from mlepipe.regression.fits import LinearFit, RatioFit
from mlepipe.regression.generalized import Logistic, Poisson
from mlepipe.regression.linear import Linear
from mlepipe.regression.terms import sample_for

__all__ = ["Linear", "LinearFit", "Logistic", "Poisson", "RatioFit", "sample_for"]
