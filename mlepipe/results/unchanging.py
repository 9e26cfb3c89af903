"""What a `Fit` and `Fits` share as results: they never change, and keep no copy of the rows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np


class Unchanging:
    def to_json(self) -> str:
        raise NotImplementedError

    def _release(self) -> None:
        """Drops whatever was read of the rows."""
        raise NotImplementedError

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            self._release()

    def _remember(self, **known: object) -> None:
        """Sets private members, or fills cached ones with what is already known."""
        self.__dict__.update({f"_{name}": value for name, value in known.items()})

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A fit never changes. To hold a parameter fixed, pass it to the fit.")

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Callable[[str], Any], tuple[str]]:
        from mlepipe.results.stored.fits import from_json

        return from_json, (self.to_json(),)
