import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from mlepipe.cli import main
from tests.xlsx.made import user_book

EXAMPLES = Path(__file__).resolve().parents[2] / "workbooks"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder of every test, with a space and an accent in its name."""
    path = tmp_path / "mes données"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def book():
    Path("book.xlsx").write_bytes(user_book())
    return Path("book.xlsx")


@pytest.fixture
def examples(folder):
    for example in EXAMPLES.glob("*.xlsx"):
        if ".mle." not in example.name:
            shutil.copy(example, folder)


def fit(*arguments, status=0):
    result = CliRunner().invoke(main, ["fit", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def records(*arguments, status=0):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(fit(*arguments, "--json", status=status).stdout, parse_constant=refuse)


def snapshot():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(*arguments, status=1):
    """The message of a call that must leave every file as it was."""
    before = snapshot()
    message = fit(*arguments, status=status).stderr
    assert snapshot() == before
    return message
