"""What a run keeps, clears and reports of the files and folders that it meets."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import types
from pathlib import Path

import click
import pytest

import mlepipe
from mlepipe.cli import main
from mlepipe.jobs.saving import temporary
from mlepipe.jobs.saving.metadata import copy_download_mark
from tests.jobs.conftest import fit, records, refused, snapshot
from tests.jobs.test_batch import files_of, make, outputs
from tests.jobs.test_overwriting import posix_only, sheet_names
from tests.xlsx.inspection import SHEET

COMMAND = [sys.executable, "-m", "mlepipe", "fit"]
IS_ROOT = os.name == "posix" and os.geteuid() == 0
needs_root = pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")
needs_access_lists = pytest.mark.skipif(not shutil.which("setfacl"), reason="needs setfacl")


def run_unprivileged(*arguments):
    """Root reads any folder and gives any file away, unless it drops its capabilities."""
    if IS_ROOT and not shutil.which("setpriv"):
        pytest.skip("root cannot drop its capabilities without setpriv")
    lowered = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * IS_ROOT
    return subprocess.run([*lowered, *COMMAND, *arguments], capture_output=True, text=True)


def access_list(path):
    return subprocess.run(["getfacl", "-n", path], capture_output=True, check=True).stdout


def said(word, messages):
    """The paths that lines starting with this word name."""
    lines = [line for line in messages.splitlines() if line.startswith(word)]
    return sorted(line.removeprefix(word).split(": ")[0] for line in lines)


@needs_root
def test_in_place_keeps_the_owner_and_the_group(book):
    os.chown(book, 1234, 5678)
    book.chmod(0o640)
    fit(book, "--in-place")
    status = book.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o640)


@needs_root
def test_a_colleagues_input_is_not_taken_over_but_their_output_is_replaced(book):
    make("other.xlsx")
    fit("other.xlsx")
    for path in (book, Path("other.mle.xlsx")):
        os.chown(path, 1234, 5678)
        path.chmod(0o666)
    before = snapshot()
    run = run_unprivileged(book, "--in-place")
    assert (run.returncode, snapshot()) == (1, before)
    assert "its owner" in run.stderr
    assert run_unprivileged("other.xlsx").returncode == 0
    assert Path("other.mle.xlsx").stat().st_mode & 0o777 == 0o666


@needs_access_lists
@pytest.mark.parametrize("rule", [["-m", "u:1234:rw,g::-", "book.xlsx"], ["-dm", "u:1234:rw", "."]])
def test_in_place_keeps_attributes_and_neither_loses_nor_gains_an_access_list(book, rule):
    try:
        os.setxattr(book, "user.xdg.origin.url", b"from afar")
        subprocess.run(["setfacl", *rule], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this file system keeps no attributes")
    before = access_list(book)
    fit(book, "--in-place")
    assert access_list(book) == before
    assert os.getxattr(book, "user.xdg.origin.url") == b"from afar"


def test_the_mark_of_a_download_is_copied_if_there_is_one():
    """A named stream on Windows, and a file of that name elsewhere."""
    mark = b"[ZoneTransfer]\r\nZoneId=3\r\n"
    make("old.xlsx", "new.xlsx", "local.xlsx")
    copy_download_mark(Path("local.xlsx"), Path("new.xlsx"))
    assert not os.path.exists("new.xlsx:Zone.Identifier")
    Path("old.xlsx:Zone.Identifier").write_bytes(mark)
    copy_download_mark(Path("old.xlsx"), Path("new.xlsx"))
    assert Path("new.xlsx:Zone.Identifier").read_bytes() == mark


def test_a_hard_linked_input_gets_a_message(book):
    os.link(book, "same.xlsx")
    assert "hard-linked" not in fit(book).stderr
    assert "hard-linked to 1 other name," in fit(book, "--in-place").stderr
    assert (sheet_names(book), sheet_names("same.xlsx")) == (["Data", SHEET], ["Data"])


WRITE_AND_WAIT = """
import pathlib, sys
from mlepipe.jobs.saving.temporary import temporary_file
with temporary_file(pathlib.Path(), b"PK", 0o600) as path:
    print(path, flush=True)
    sys.stdin.read()
"""


@posix_only
def test_a_temporary_file_is_cleared_once_its_run_is_dead(book):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITE_AND_WAIT], text=True, **pipes) as other:
        leftover = Path(other.stdout.readline().strip())
        fit(book)
        assert leftover.read_bytes() == b"PK"
        other.kill()
    assert refused(book, "--dry-run", status=0) == ""
    fit(book)
    assert sorted(snapshot()) == ["book.mle.xlsx", "book.xlsx"]


@posix_only
def test_only_our_temporary_files_are_cleared(book):
    mine = [".mlepipe-notes.tmp", ".mlepipe-0123456789ab.tmp.bak", "a.mlepipe-0123456789ab.tmp"]
    make(*mine, "sums/.mlepipe-0123456789ab.tmp")
    Path(".mlepipe-0123456789ab.tmp").symlink_to(book)
    fit(book, "--in-place", "--summary", "sums/all.csv")
    assert set(snapshot()) == {*mine, ".mlepipe-0123456789ab.tmp", "book.xlsx", "sums/all.csv"}


@posix_only
def test_a_run_survives_a_clearing_just_before_its_lock(book, monkeypatch):
    lock, locked = temporary._lock, []

    def late(stream):
        if not locked:
            temporary.clear_leftovers(Path())
        locked.append(lock(stream))

    monkeypatch.setattr(temporary, "_lock", late)
    fit(book)
    assert (len(locked), sorted(snapshot())) == (2, ["book.mle.xlsx", "book.xlsx"])


@pytest.fixture
def interrupted_after_second_rename(monkeypatch):
    replace, renamed = os.replace, []

    def interrupted(old, new):
        replace(old, new)
        renamed.extend([new] * str(new).endswith(".xlsx"))
        if len(renamed) == 2:
            raise KeyboardInterrupt

    make("a.xlsx", "b.xlsx", "c.xlsx")
    monkeypatch.setattr(os, "replace", interrupted)


@pytest.mark.usefixtures("interrupted_after_second_rename")
def test_ctrl_c_right_after_a_rename_still_reports_the_file():
    assert said("Wrote ", fit(".", "--in-place", status=1).stderr) == ["a.xlsx", "b.xlsx"]
    assert sheet_names("c.xlsx") == ["Data"]


@pytest.mark.usefixtures("interrupted_after_second_rename")
def test_python_names_them_on_the_exception():
    with pytest.raises(KeyboardInterrupt) as caught:
        mlepipe.fit_workbook(".")
    assert caught.value.__notes__ == ["Wrote a.mle.xlsx", "Wrote b.mle.xlsx"]


@posix_only
def test_after_ctrl_c_several_processes_report_every_changed_file():
    make("0.xlsx")
    for number in range(1, 300):
        shutil.copy("0.xlsx", f"{number}.xlsx")
    before = snapshot()
    with subprocess.Popen(
        [*COMMAND, ".", "--in-place", "--json", "--jobs", "2"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a CI job may ignore it
    ) as run:
        messages = run.stderr.readline()
        run.send_signal(signal.SIGINT)
        messages += run.stderr.read()
    changed = sorted(name for name, content in snapshot().items() if content != before.get(name))
    assert (run.returncode, "Traceback" in messages) == (1, False)
    assert sorted(set(said("Wrote ", messages))) == changed
    assert 0 < len(changed) < 300


@posix_only
@pytest.mark.parametrize(
    ("argument", "unreadable"),
    [("in", ["in/listed/c.xlsx", "in/shut"]), ("in/**/*.xlsx", ["in/listed/c.xlsx", "in/shut"])],
)
def test_an_unreadable_subfolder_is_an_error(argument, unreadable):
    make("in/a.xlsx", "in/shut/b.xlsx", "in/listed/c.xlsx", "in/.hidden/d.xlsx")
    modes = {"in/shut": 0, "in/listed": 0o400, "in/.hidden": 0}
    for name, mode in modes.items():
        os.chmod(name, mode)
    run = run_unprivileged(argument)
    for name in modes:
        os.chmod(name, 0o700)
    assert (run.returncode, said("Error: ", run.stderr)) == (1, unreadable)
    assert outputs() == ["in/a.mle.xlsx"]


@posix_only
def test_an_overlong_name_fails_alone():
    longest = os.pathconf(".", "PC_NAME_MAX")
    no_room, just_room = "m" * (longest - 5) + ".xlsx", "n" * (longest - 9) + ".xlsx"
    make("a.xlsx", no_room, just_room, "z.xlsx")
    messages = fit(".", "x" + no_room, status=1).stderr
    assert said("Error: ", messages) == [no_room, "x" + no_room]
    assert messages.count(os.strerror(errno.ENAMETOOLONG)) == 2
    assert len(outputs()) == 3
    fit(no_room, "--in-place")
    assert sheet_names(no_room) == ["Data", SHEET]


def test_brackets_are_no_wildcard():
    make("book1.xlsx", "sales [2]/a.xlsx", "sales 2/a.xlsx")
    assert "no such file" in refused("book[1].xlsx", "--in-place")
    assert files_of(records("sales [2]/*.xlsx")) == ["sales [2]/a.xlsx"]


def test_click_expands_no_argument_on_windows(monkeypatch):
    """The console script and `python -m mlepipe` both call `main` like this."""
    make("book[1].xlsx", "book1.xlsx")
    windows = types.SimpleNamespace(**vars(os) | {"name": "nt"})
    monkeypatch.setattr(click.core, "os", windows)
    monkeypatch.setattr(sys, "argv", ["mlepipe", "fit", "book[1].xlsx"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert outputs() == ["book[1].mle.xlsx"]
