"""The column whose groups explain why one family does not suit all the values of another."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from mlepipe.distributions.mixture import SUFFIX
from mlepipe.errors import MleError
from mlepipe.results.verdict import POOR, POOR_ALONE, ROUGH
from mlepipe.selection.kinds import MOST_LABELS
from mlepipe.sources.base import Binding, Kind, Source
from mlepipe.sources.frame import FrameSource
from mlepipe.tables.role_options import quoted

LEAST_SHARE = 0.3  # of the variance
_ROWS, _ROWS_PER_LABEL, _MOST_KEYS = 5000, 5, 50


def wants_explaining(family: str | None, verdict: str) -> bool:
    return verdict in (ROUGH, POOR, POOR_ALONE) or str(family).endswith(SUFFIX)


class Subgroups:
    """It looks at a few thousand rows of a table in memory. A stream is not read again for this."""

    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def _rows(self) -> FrameSource | None:
        source = self._source
        if not isinstance(source, FrameSource) or len(source.columns) < 2:
            return None
        if (size := len(source.data)) <= _ROWS:
            return source
        rows = np.random.default_rng(0).choice(size, _ROWS, replace=False)
        return FrameSource(source.data.take(np.sort(rows)))

    @cached_property
    def _keys(self) -> dict[Hashable, np.ndarray]:
        """Each row's group, counted from 0, in every column that has few different values."""
        found: dict[Hashable, np.ndarray] = {}
        if (rows := self._rows) is None:
            return found
        for name in rows.columns:
            with suppress(MleError, TypeError):
                codes, labels = pd.factorize(rows.key_values(name)[1], use_na_sentinel=False)
                if 2 <= len(labels) <= min(MOST_LABELS, len(codes) / _ROWS_PER_LABEL):
                    found[name] = codes
            if len(found) == _MOST_KEYS:
                break
        return found

    def notes(
        self, binding: Binding, titles: Mapping[Hashable, Hashable], in_python: bool
    ) -> list[str]:
        """On the key that accounts for most of the variance, if that is much."""
        keys = {name: codes for name, codes in self._keys.items() if name not in binding.columns}
        if not keys or self._rows is None or self._rows.kind(binding.x) is not Kind.NUMBERS:
            return []
        x = self._rows.column(binding.x).read_doubles(0, len(self._rows.data))
        kept = np.isfinite(x) & ~np.isin(x, [stray.value for stray in binding.strays])
        # A small group far away shows in the values, and groups of skewed ones in their ranks.
        scales = np.log(x[kept]) if (x[kept] > 0).all() else x[kept], pd.Series(x[kept]).rank()
        shares = {
            name: max(_share(np.asarray(values), codes[kept]) for values in scales)
            for name, codes in keys.items()
        }
        best = max(shares, key=shares.__getitem__)
        if shares[best] < LEAST_SHARE:
            return []
        title = titles.get(best, best)
        option = f"by={title!r}" if in_python else f"--by {quoted(str(title))}"
        return [
            f"The groups of {title!r} differ, and account for {shares[best]:.0%} of the variance. "
            f"Fit each of them with {option}."
        ]


def _share(values: np.ndarray, codes: np.ndarray) -> float:
    """Of the variance, less what so many groups would account for by chance."""
    sizes = np.bincount(codes)
    within = values - (np.bincount(codes, values) / np.maximum(sizes, 1))[codes]
    left = within @ within / max(len(values) - np.count_nonzero(sizes), 1)
    return float(np.nan_to_num(1 - left / values.var(ddof=1))) if len(values) > 2 else 0.0
