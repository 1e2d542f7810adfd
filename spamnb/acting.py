"""Let one of root's threads act as another user for a while. `rights` decides as whom."""

import builtins
import ctypes
import errno
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, NamedTuple

# The C library changes the rights of every thread at once. Linux's own calls change one thread's,
# so a server can act for several users. These are the numbers of setresuid, setresgid, setgroups.
LINUX_CALLS = {"x86_64": (117, 119, 116), "aarch64": (147, 149, 159), "riscv64": (147, 149, 159)}
CALLS = LINUX_CALLS.get(os.uname().machine) if sys.platform == "linux" else None
CALLS = CALLS if sys.maxsize > 1 << 32 else None
CAPABILITY_VERSION, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 0x20080522, 1 << 1, 1 << 2


class User(NamedTuple):
    uid: int
    gid: int
    groups: tuple[int, ...]
    passes_closed_folders: bool = False


ROOT = User(0, os.getegid(), tuple(os.getgroups()))


class Acting(threading.local):
    user = ROOT


ACTING = Acting()
# Where rights belong to the whole process, threads must take turns.
TURN: AbstractContextManager[object] = nullcontext() if CALLS else threading.RLock()


@contextmanager
def acting_as(user: User) -> Iterator[None]:
    with TURN:
        before = ACTING.user
        try:
            become(user)
            yield
        finally:
            become(before)


def become(user: User) -> None:
    if user == ACTING.user:
        return
    set_uid, set_gid, set_groups = setters()
    ACTING.user = user
    try:
        set_uid(0)  # only root may change groups
        set_groups(user.groups)
        set_gid(user.gid)
        set_uid(user.uid)
    except OSError as error:
        # A container's root may be unable to become anyone else. It is then an ordinary user.
        if error.errno not in (errno.EPERM, errno.EINVAL):
            raise
    if user.passes_closed_folders and CALLS:
        keep_right_to_search()


@cache
def setters() -> tuple[Any, Any, Any]:
    """The functions that set the effective uid, the effective gid, and the groups."""
    import_as_root_from_now_on()
    if not CALLS:
        os.register_at_fork(after_in_child=leave_other_threads_turn)
        return os.seteuid, os.setegid, os.setgroups
    syscall, (uids, gids, groups) = ctypes.CDLL(None, use_errno=True).syscall, CALLS

    def call(*arguments: object) -> None:
        if syscall(*arguments):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    return (
        lambda uid: call(uids, -1, uid, -1),
        lambda gid: call(gids, -1, gid, -1),
        lambda ids: call(groups, len(ids), (ctypes.c_uint * len(ids))(*ids)),
    )


def keep_right_to_search() -> None:
    """Containers often lack that capability alone, and have only the one that includes it."""
    libc = ctypes.CDLL(None)
    header, sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION), (ctypes.c_uint32 * 6)()
    libc.capget(header, sets)
    permitted = sets[1]
    sets[0] = permitted & CAP_DAC_READ_SEARCH or permitted & CAP_DAC_OVERRIDE  # the effective set
    libc.capset(header, sets)


def import_as_root_from_now_on() -> None:
    """Root's Python may be closed to other users, and libraries import at any time."""
    plain_import = builtins.__import__

    def import_as_root(*arguments: Any, **options: Any) -> Any:
        with acting_as(ROOT):
            return plain_import(*arguments, **options)

    builtins.__import__ = import_as_root


def leave_other_threads_turn() -> None:
    """A forked worker has only the thread that forked it, and should have that thread's rights."""
    global TURN
    TURN, user, ACTING.user = threading.RLock(), ACTING.user, ROOT._replace(uid=-1)
    become(user)
