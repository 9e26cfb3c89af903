"""Giving a new file what the system knows of an old one: owner, access lists and attributes."""

import ctypes
import errno
import os
import shutil
import sys
from pathlib import Path

_DOWNLOAD_MARK = ":Zone.Identifier"  # a named stream of NTFS


def copy_download_mark(old: Path, new: Path) -> None:
    """Office blocks the macros of a file that Windows marked as downloaded."""
    if os.path.exists(mark := f"{old}{_DOWNLOAD_MARK}"):
        Path(f"{new}{_DOWNLOAD_MARK}").write_bytes(Path(mark).read_bytes())


if sys.platform == "win32":
    _OWNER, _GROUP, _ACCESS_LIST = 1, 2, 4  # SECURITY_INFORMATION
    _LONGEST_DESCRIPTOR = 1 << 17  # an access list has at most 64 KB
    _advapi = ctypes.WinDLL("advapi32", use_last_error=True)

    def copy_metadata(old: Path, new: Path) -> None:
        """ReplaceFile would do this too, but can fail after it has removed the old file."""
        for part in (_GROUP, _ACCESS_LIST, _OWNER):
            wanted = _security(old, part)
            differs = wanted != _security(new, part)
            if differs and not _advapi.SetFileSecurityW(str(new), part, wanted):
                raise ctypes.WinError(ctypes.get_last_error())

    def _security(path: Path, part: int) -> bytes:
        """Empty on a file system that keeps none."""
        buffer, size = ctypes.create_string_buffer(_LONGEST_DESCRIPTOR), ctypes.c_ulong()
        found = _advapi.GetFileSecurityW(str(path), part, buffer, len(buffer), ctypes.byref(size))
        return buffer.raw if found else b""

else:

    def copy_metadata(old: Path, new: Path) -> None:
        """Only what differs is set, since some file systems refuse every change."""
        wanted, present = old.stat(), new.stat()
        if wanted.st_gid != present.st_gid:
            os.chown(new, -1, wanted.st_gid)
        _copy_attributes(old, new)
        if wanted.st_mode != new.stat().st_mode:
            shutil.copymode(old, new)
        if wanted.st_uid != present.st_uid:  # last, as only the owner may set the rest
            os.chown(new, wanted.st_uid, -1)


if sys.platform == "linux":
    _OF_THE_CONTENT = {"security.ima", "security.evm"}  # signatures, which the kernel makes anew

    def _copy_attributes(old: Path, new: Path) -> None:
        """An access list is one of them. The new file may have inherited one from its folder."""
        wanted, present = _attributes(old), _attributes(new)
        for name in present.keys() - wanted.keys():
            os.removexattr(new, name)
        # user.* before system.*: the access list may take away the right to set the others.
        for name, value in sorted(wanted.items() - present.items(), reverse=True):
            os.setxattr(new, name, value)

    def _attributes(path: Path) -> dict[str, bytes]:
        try:
            names = set(os.listxattr(path)) - _OF_THE_CONTENT
        except OSError as error:
            if error.errno != errno.ENOTSUP:
                raise
            return {}
        return {name: os.getxattr(path, name) for name in names}

elif sys.platform == "darwin":
    _ACCESS_LIST_AND_ATTRIBUTES = 1 | 4  # COPYFILE_ACL | COPYFILE_XATTR

    def _copy_attributes(old: Path, new: Path) -> None:
        copyfile = ctypes.CDLL(None, use_errno=True).copyfile
        if copyfile(bytes(old), bytes(new), None, _ACCESS_LIST_AND_ATTRIBUTES) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

else:

    def _copy_attributes(old: Path, new: Path) -> None:
        """Python cannot reach them on this system."""
