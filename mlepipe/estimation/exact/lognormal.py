from mlepipe.estimation.exact.normal import Estimator

__all__ = ["Estimator"]
