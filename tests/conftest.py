from pathlib import Path

import pytest
from hypothesis import settings

import mlepipe  # noqa: F401  (registers .mle)
from mlepipe.tables.csv import text

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes a small CSV file come in many blocks."""
    monkeypatch.setattr(text, "PIECE_BYTES", 7000)
