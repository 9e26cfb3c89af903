from tests.jobs.conftest import folder  # noqa: F401
