"""What the families' Excel formulas share.

A formula must hold for any number in {x}. Excel gives #NUM! for an overflow anywhere in it, and for
an argument outside the support. So beyond the support, and so far into a tail that a double cannot
tell the difference, a formula gives 0 or 1 itself.
"""

from typing import NamedTuple


class Templates(NamedTuple):
    cdf: str  # in {x} and the parameters
    ppf: str = ""  # in {q}, which stands once, and the parameters


def bounded(zero_if: str, one_if: str, between: str) -> str:
    return f"IF({zero_if},0,IF({one_if},1,{between}))"


def within_scales(most: str, near: str) -> str:
    """`near` holds up to `most` scales from the location."""
    return f"IF(ABS({{x}}-{{loc}})/{most}>{{scale}},IF({{x}}<{{loc}},0,1),{near})"


def constant(value: str) -> Templates:
    """For a distribution that has only one value."""
    return Templates(f"IF({{x}}<{value},0,1)", value)
