"""What can go wrong. Each message is one line: the cause, then the fix."""


class SpamnbError(Exception):
    """A failure that the user can mend. `status` follows sysexits.h."""

    status = 70


class UsageError(SpamnbError):
    status = 64


class DataError(SpamnbError):
    status = 65


class MissingError(SpamnbError):
    status = 66


class NoMessagesError(MissingError):
    pass


class InputOutputError(SpamnbError):
    status = 74


class TryAgainError(SpamnbError):
    status = 75


class AccessError(SpamnbError):
    status = 77


def from_os_error(error: OSError, path: object = None) -> SpamnbError:
    name = path or error.filename
    cause = f"{name}: {error.strerror or error}" if name else str(error.strerror or error)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MissingError(f"{cause}; check the path")
    if isinstance(error, PermissionError):
        return AccessError(f"{cause}; run as its owner, or change its permissions")
    return InputOutputError(f"{cause}; mend that and run the command again")
