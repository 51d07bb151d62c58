"""Whether another user could have written a file. Checkpoints and compiled kernels run as code when they are loaded."""

import grp
import os
import pwd
import stat
from contextlib import suppress
from pathlib import Path


def other_writer(path: Path, status: os.stat_result, harmless: int = 0) -> str | None:
    """Who else could have written it, in words. `harmless` has permission bits that do not count."""
    if status.st_uid not in (os.geteuid(), 0):
        return "it belongs to another user"
    mode = status.st_mode & ~harmless
    if mode & stat.S_IWOTH:
        return "anyone may write to it"
    if mode & stat.S_IWGRP and (_has_access_list(path) or not _is_own_group(status.st_gid)):
        return "its group may write to it"
    return None


def _has_access_list(path: Path) -> bool:
    """The group's bits are then the most that any user on the list may do."""
    with suppress(OSError, AttributeError):  # macOS and some file systems cannot be asked
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def _is_own_group(number: int) -> bool:
    """Many systems give each user a group of the same name, and a umask that lets it write."""
    with suppress(KeyError):
        user, group = pwd.getpwuid(os.geteuid()).pw_name, grp.getgrgid(number)
        return group.gr_name == user and set(group.gr_mem) <= {user}
    return False
