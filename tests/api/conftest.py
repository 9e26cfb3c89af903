from tests.sources.conftest import frame, small_batches  # noqa: F401
