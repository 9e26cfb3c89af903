import pytest

from mlepipe.sources import parts, spool
from tests.sources.data import table


@pytest.fixture(scope="session")
def frame():
    return table()


@pytest.fixture
def small_batches(monkeypatch):
    """Makes a small table take the paths of a large one."""
    monkeypatch.setattr(parts, "BATCH_ROWS", 500)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 6000)
