import mpmath
import numpy as np
import pandas as pd


def design(frame, intercept=True):
    """The terms of price, age and region, built by pandas."""
    terms = pd.get_dummies(frame[["price", "age", "region"]], drop_first=intercept).astype(float)
    if intercept:
        terms.insert(0, "intercept", 1.0)
    return terms


def exact_least_squares(columns, y):
    """Coefficients, standard errors and the residual standard deviation, in 150 digits."""
    with mpmath.workdps(150):
        columns = [[mpmath.mpf(value) for value in column] for column in columns]
        gram = mpmath.matrix([[mpmath.fdot(a, b) for a in columns] for b in columns])
        inverse = gram**-1
        moments = mpmath.matrix([mpmath.fdot(column, y) for column in columns])
        coef = inverse * moments
        squares = mpmath.fdot(y, y) - mpmath.fdot(coef, moments)
        sd = mpmath.sqrt(squares / (len(y) - len(columns)))
        errors = [sd * mpmath.sqrt(inverse[j, j]) for j in range(len(columns))]
        return np.array(list(coef), float), np.array(errors, float), float(sd)


def assert_exact(fit, columns, y, rtol=1e-12):
    coef, errors, sd = exact_least_squares(columns, list(y))
    np.testing.assert_allclose(fit.coef, coef, rtol=rtol)
    np.testing.assert_allclose(fit.se.iloc[:-1], errors, rtol=rtol)
    np.testing.assert_allclose(fit.resid_sd, sd, rtol=rtol)
