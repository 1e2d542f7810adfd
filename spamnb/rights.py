"""Root takes a user's rights before it touches that user's files.

A user decides what lies in their own folders, symbolic links included, and can change it at any
moment. No check made beforehand is safe against that. So root follows a path only as far as the
path is root's own, and goes the rest of the way as the user, with the kernel doing the checking.

    open_as_owner      opens a file or folder for reading
    rename             moves a file
    rights_along       acts as the first user along a path, for anything else
    rights_for_model   acts as a model's owner

They nest in any order, and do nothing unless the process is root's. Rights belong to the running
thread, so they must not be held across a `yield`, where the caller would inherit them.
"""

import errno
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from functools import cache
from typing import NamedTuple

from spamnb.acting import ROOT, User, acting_as
from spamnb.errors import AccessError

IS_ROOT = os.geteuid() == 0
MAX_LINKS = 40
NO_GROUP = 65534


class Step(NamedTuple):
    """One file, folder or link on the way to the end of a path."""

    path: str  # with no link among its folders
    status: os.stat_result
    rest: str


def open_as_owner(path: str, flags: int = os.O_RDONLY) -> int:
    """Like `os.open`, with the rights of the first owner along the path who is not root."""
    if not IS_ROOT:
        return os.open(path, flags)
    try:
        with acting_as(ROOT):
            return open_beyond(end_of_roots_part(path), path, flags)
    except PermissionError as error:
        cause = f"{error.strerror} (root reads a user's files with that user's rights)"
        raise PermissionError(error.errno, cause, path) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def open_beyond(step: Step, path: str, flags: int) -> int:
    user, mode = owner_of(step.status), step.status.st_mode
    if not stat.S_ISLNK(mode):
        with suppress(PermissionError):  # on NFS, root may have fewer rights than the user
            if not user.uid or not step.rest:
                return os.open(step.path, flags | os.O_NOFOLLOW)
            # Root opens the user's top folder, which may lie in one that the user cannot enter.
            top = os.open(step.path, os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                with acting_as(user):
                    return os.open(step.rest, flags, dir_fd=top)
            finally:
                os.close(top)
    with acting_as(user):
        return os.open(path, flags)


def user_along(path: str) -> User:
    """The first owner along the path who is not root, or else root."""
    if not IS_ROOT:
        return ROOT
    with acting_as(ROOT):
        return owner_of(end_of_roots_part(path).status)


def check_listed(path: str, list_path: str, list_owner: User) -> None:
    """A user's list may name their own files, and those files of root's that they can read."""
    if not list_owner.uid:
        return None
    try:
        user = user_along(path)
    except OSError:  # reading it will say so
        return None
    if user.uid == list_owner.uid:
        return None
    if not user.uid and os.path.isfile(path):
        with suppress(PermissionError), acting_as(list_owner):
            return os.close(os.open(path, os.O_RDONLY))
    raise AccessError(
        f"{list_path} belongs to user {list_owner.uid}, but names {path}, which is not theirs;"
        " if you trust the list, give a copy that only root can change"
    )


def rename(old: str, new: str) -> None:
    """Move a file as the first user along its old path, or else along its new one."""
    if not IS_ROOT:
        os.rename(old, new)
        return
    (old_folder, old_name), (new_folder, new_name) = os.path.split(old), os.path.split(new)
    with ExitStack() as stack:
        source = open_as_owner(old_folder or ".", os.O_DIRECTORY)
        stack.callback(os.close, source)
        target = open_as_owner(new_folder or ".", os.O_DIRECTORY)
        stack.callback(os.close, target)
        user = user_along(old_folder)
        try:
            with acting_as(user if user.uid else user_along(new_folder)):
                os.rename(old_name, new_name, src_dir_fd=source, dst_dir_fd=target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, new_folder) from None


def rights_along(path: str) -> AbstractContextManager[None]:
    """Act as the first owner along the path who is not root, if there is one.

    To read a file use `open_as_owner`, which is strict even where `let_in` has to help.
    """
    if not IS_ROOT:
        return nullcontext()
    with acting_as(ROOT), suppress(OSError):
        step = end_of_roots_part(path)
        return acting_as(let_in(owner_of(step.status), step.path))
    return acting_as(ROOT)


def rights_for_model(path: str) -> AbstractContextManager[None]:
    """Act as the owner of the model, or else of its store, or else of its folder.

    `path` still has its links, since a user's link may lead only to that user's own model.
    """
    if not IS_ROOT:
        return nullcontext()
    with acting_as(ROOT):
        model, store = existing_steps(path), existing_steps(f"{os.path.realpath(path)}.sqlite")
        last = next((way[-1] for way in (model, store) if not way[-1].rest), model[-1])
        owner = owner_of(last.status)
        for way in (model, store):
            for link, uid in users_links(way):
                if {owner.uid, way[-1].status.st_uid} != {uid}:
                    raise AccessError(
                        f"{link} is a link of user {uid} that leads to someone else's model;"
                        " remove the link, or name the model by its real path"
                    )
        first = next((step for step in model if step.status.st_uid), last)
        return acting_as(let_in(owner, first.path))


def steps_along(path: str) -> Iterator[Step]:
    """Follow a path name by name, as the kernel does. Raises where the path breaks off."""
    folder = "/" if path.startswith("/") else os.getcwd()
    while path.startswith("../"):  # the folder that we are leaving has no say
        folder, path = os.path.dirname(folder), path[3:]
    folder, rest, links = "/", f"{folder}/{path}".lstrip("/"), 0
    yield Step(folder, os.lstat(folder), rest)
    while rest:
        name, _, rest = rest.partition("/")
        here, rest = os.path.normpath(os.path.join(folder, name)), rest.lstrip("/")
        status = os.lstat(here)
        yield Step(here, status, rest)
        if not stat.S_ISLNK(status.st_mode):
            folder = here
        elif folder.startswith("/proc/"):  # such as /dev/stdin: only the kernel can follow it
            return
        elif (links := links + 1) > MAX_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        else:
            target = os.readlink(here)
            folder = "/" if target.startswith("/") else folder
            rest = f"./{target}/{rest}"


def end_of_roots_part(path: str) -> Step:
    """The first step that is not root's, or else the last."""
    for step in steps_along(path):
        if step.status.st_uid:
            break
    return step


def existing_steps(path: str) -> list[Step]:
    steps = []
    with suppress(OSError):
        for step in steps_along(path):
            steps.append(step)
    return steps


def users_links(steps: list[Step]) -> Iterator[tuple[str, int]]:
    """Each link that a user owns, or could replace as it lies below their folder, and their uid."""
    for link in steps:
        if stat.S_ISLNK(link.status.st_mode):
            above = [step for step in steps if f"{link.path}/".startswith(f"{step.path}/")]
            if uids := [step.status.st_uid for step in above if step.status.st_uid]:
                yield link.path, uids[-1]


def owner_of(status: os.stat_result) -> User:
    return user_with(status.st_uid, status.st_gid) if status.st_uid else ROOT


@cache
def user_with(uid: int, files_gid: int) -> User:
    """A user with no account has the group of their file, unless that is root's."""
    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return User(uid, files_gid or NO_GROUP, ())
    return User(uid, account.pw_gid, tuple(os.getgrouplist(account.pw_name, account.pw_gid)))


def let_in(user: User, own: str) -> User:
    """Let the user pass closed folders, if root keeps what is theirs in one, such as /root."""
    try:
        with acting_as(user):
            os.lstat(own)
    except PermissionError:
        return user._replace(passes_closed_folders=True)
    return user
