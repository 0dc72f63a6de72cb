"""Errors that a user can act on. The command line prints them without a traceback."""


class UserError(Exception):
    """The message says what is wrong and, where it can, what to do."""


class DataError(UserError, ValueError):
    """A file's content is wrong; the message names the file, the place and the cause."""


class MissingDataError(UserError, FileNotFoundError):
    """A file is absent; the message names it and says how to get it."""


class DivergenceError(UserError):
    """Training has produced NaN or infinity."""


class NonFiniteError(ValueError, FloatingPointError):
    """An op was given NaN or infinity."""


class SetupError(UserError, RuntimeError):
    """The environment cannot be completed."""


def abridged(items: list[str], limit: int = 20) -> str:
    """The first ``limit`` items, comma-separated, and a count of the rest."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + rest
