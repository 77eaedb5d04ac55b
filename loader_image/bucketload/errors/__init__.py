"""What can go wrong, sorted by what should happen next."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Self

from bucketload.errors.causes import Cause, Kind, Suggestion, message_of


class ExitCode(IntEnum):
    """How a command ended. Airflow goes by it to decide whether to retry."""

    DONE = 0
    HELD = 65
    TRY_AGAIN = 75
    CONFIG = 78


class BucketloadError(Exception):
    """The root of every expected failure. Its message is one line that names the fix."""

    exit_code: ExitCode


class ConfigError(BucketloadError):
    """Nothing will load until a person changes a setting."""

    exit_code = ExitCode.CONFIG


class Refused(ConfigError):
    """What a person asked for would give a wrong result, so nothing was done."""


class Outdated(Refused):
    """The file has changed since a person looked at it."""

    def __str__(self) -> str:
        return "nothing was changed, because the file is no longer as its page showed it. Look again"


class TransientError(BucketloadError):
    """The same work may well succeed later."""

    exit_code = ExitCode.TRY_AGAIN


class BadFile(BucketloadError):
    """This file cannot be loaded faithfully, so it is held. Other files are unaffected."""

    exit_code = ExitCode.HELD

    def __init__(
        self,
        kind: Kind,
        problem: str,
        *suggestions: Suggestion,
        remedy: str = "",
        line: int | None = None,
        column: str | None = None,
    ) -> None:
        super().__init__(problem)
        self.causes: tuple[Cause, ...] = (Cause(kind, problem, suggestions, remedy, line, column),)

    @classmethod
    def of(cls, *causes: Cause) -> Self:
        """Make one error of several causes."""
        error = cls(causes[0].kind, causes[0].problem)
        error.causes = causes
        return error

    def __str__(self) -> str:
        return message_of(self.causes)


class Denied(BadFile):
    """S3 refused to let the file be read."""


class FileGone(BucketloadError):
    """The listed version was deleted or overwritten before it was read."""

    exit_code = ExitCode.TRY_AGAIN


@contextmanager
def errors_within(place: str) -> Iterator[None]:
    """Start the message of any BadFile with the part of the file that is being read, if it has a name."""
    try:
        yield
    except BadFile as error:
        if not place:
            raise
        raise BadFile.of(*(it.within(place) for it in error.causes)) from error
