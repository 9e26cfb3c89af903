"""polars' threads do not survive a fork, and a query in the child waits for them for ever."""

import io
import os
import threading
from functools import cache

from mlepipe.errors import ForkError

_TRIAL_SECONDS = 3.0  # a trial takes milliseconds if it ends at all
_IMPORTED_BY = os.getpid()
_polars_user: int | None = None


def require_working_polars() -> None:
    """Call before any work in polars. Raises `ForkError` where that work would hang."""
    global _polars_user
    process = os.getpid()
    if _polars_user is None and not (_may_be_forked() and _trial_query(process).is_alive()):
        _polars_user = process
    if _polars_user != process:
        raise ForkError(
            "This process was forked from one that had used polars, which reads these rows and "
            'cannot work after that. Start workers with multiprocessing.get_context("spawn"), '
            "or use threads."
        )


def _may_be_forked() -> bool:
    import multiprocessing

    is_worker = multiprocessing.parent_process() is not None
    is_spawned = multiprocessing.get_start_method(allow_none=True) == "spawn"
    return os.getpid() != _IMPORTED_BY or (is_worker and not is_spawned)


@cache
def _trial_query(process: int) -> threading.Thread:
    """The parent may have used polars by itself, and polars has no way to ask."""
    import polars as pl

    def query() -> None:  # needs each of polars' pools of threads
        pl.DataFrame({"x": [0]}).write_parquet(file := io.BytesIO())
        pl.scan_parquet(io.BytesIO(file.getvalue())).collect(engine="streaming")

    thread = threading.Thread(target=query, name=f"mlepipe-trial-{process}", daemon=True)
    thread.start()
    thread.join(_TRIAL_SECONDS)
    return thread
