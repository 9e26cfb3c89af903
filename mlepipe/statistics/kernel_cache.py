"""Compiled kernels on disk, valid for one state of the package's sources.

numba's own cache looks only at a kernel's own file, trusts what it reads, and raises when it cannot
write. Its one hook, the locator, applies to the whole process and cures only the first of these.
So numba still chooses the place and serialises the code, and the files are kept here.
"""

import hashlib
import pickle
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numba
from numba.core import serialize
from numba.core.base import BaseContext
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.codegen import Codegen
from numba.core.compiler import CompileResult

_PACKAGE = Path(__file__).parents[1]
_PREFIX = f"mlepipe-{sys.implementation.cache_tag}-"  # several Pythons may share one checkout
_DIGEST_BYTES = 16


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


def _fingerprint() -> str | None:
    """Of every module, since a kernel takes in functions and constants from any of them.

    None if they cannot be read, as in a zipped or frozen application.
    """
    with suppress(OSError):
        modules = sorted(path for path in _PACKAGE.rglob("*.py") if path.stem.isidentifier())
        if digests := [_digest(path.read_bytes()) for path in modules]:
            return _digest(b"".join([numba.__version__.encode(), *digests])).hex()
    return None


_IMPORTED = _fingerprint()


class KernelCache(NullCache):
    """A folder for one kernel, with a file for each signature and processor.

    A file starts with the digest of the rest, so one that is cut short, damaged, or being written
    by another process counts as absent.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self._function = function

    @cached_property
    def _serializer(self) -> CompileResultCacheImpl:
        return CompileResultCacheImpl(self._function)

    @cached_property
    def _folder(self) -> Path | None:
        try:
            root = Path(self._serializer.locator.get_cache_path())
        except (RuntimeError, OSError):  # no folder is writable
            return None
        return root / (_PREFIX + _IMPORTED) / self._serializer.filename_base if _IMPORTED else None

    def _file_name(self, signature: object, codegen: Codegen) -> str:
        enclosed = [cell.cell_contents for cell in self._function.__closure__ or ()]
        key = str(signature), codegen.magic_tuple(), self._function.__code__.co_code
        return _digest(repr(key).encode() + serialize.dumps(enclosed)).hex()

    def has_entries(self) -> bool:
        with suppress(OSError):
            return self._folder is not None and any(self._folder.iterdir())
        return False

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        context.refresh()  # loads the runtime that compiled code links to
        if self._folder is None:
            return None
        try:
            stored = (self._folder / self._file_name(signature, context.codegen())).read_bytes()
        except OSError:
            return None
        digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if digest != _digest(content):
            return None
        return self._serializer.rebuild(context, pickle.loads(content))

    def save_overload(self, signature: object, compiled: CompileResult) -> None:
        # A process that outlives an upgrade may hold modules of both releases.
        if self._folder is None or _fingerprint() != _IMPORTED:
            return
        if not self._serializer.check_cachable(compiled):
            return
        content = serialize.dumps(self._serializer.reduce(compiled))
        with suppress(OSError):
            _remove_others(self._folder.parent)
            self._folder.mkdir(parents=True, exist_ok=True)
            file = self._folder / self._file_name(signature, compiled.codegen)
            file.write_bytes(_digest(content) + content)


def _remove_others(current: Path) -> None:
    """Removes the kernels of every other state of the sources."""
    for folder in current.parent.glob(f"{_PREFIX}*"):
        if folder != current:
            shutil.rmtree(folder, ignore_errors=True)
