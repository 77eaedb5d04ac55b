"""Turning the errors of catalogs and of S3 into bucketload's own, without the secrets that they may quote."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import botocore.exceptions as aws
from pyiceberg import exceptions as iceberg

from bucketload.errors import ConfigError, TransientError
from bucketload.storage.s3_errors import may_pass

_MAY_PASS = (
    *(iceberg.ServerError, iceberg.ServiceUnavailableError, iceberg.TooManyRequestsError),
    *(iceberg.CommitStateUnknownException, iceberg.CommitFailedException, iceberg.AuthorizationExpiredError),
)
_WRONG_SETTINGS = (
    aws.NoCredentialsError,
    aws.PartialCredentialsError,
    aws.NoRegionError,
    aws.ProfileNotFound,
)
_LIBRARIES = ("pyiceberg", "sqlalchemy", "botocore", "requests", "urllib3")
_REFUSED_LOGIN = re.compile("password|authentication|does not exist|pg_hba|permission denied")
_SECRET_KEY = re.compile("secret|token|credential|password|authorization", re.IGNORECASE)


@contextmanager
def as_own_errors(destination: str, properties: Mapping[str, Any], *also: type[Exception]) -> Iterator[None]:
    """`also` are Python's own errors that mean a wrong setting here. No cause is kept, as it may quote a secret."""
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _LIBRARIES and not isinstance(error, also):
            raise
        said = str(error).strip().partition("\n")[0] or type(error).__name__
        for secret in _secrets(properties):
            said = said.replace(secret, "***")
        if is_transient(error):
            raise TransientError(f"cannot reach the destination {destination} just now: {said}") from None
        raise ConfigError(f"the destination {destination} refused: {said}") from None


def is_transient(error: Exception) -> bool:
    if isinstance(error, aws.ClientError):
        return may_pass(error)
    if isinstance(error, aws.BotoCoreError):
        return not isinstance(error, (*_WRONG_SETTINGS, aws.ParamValidationError))
    library, name = type(error).__module__.partition(".")[0], type(error).__name__
    if library == "sqlalchemy":  # It is imported only for a SQL catalog.
        is_race = name == "IntegrityError" or "already exists" in str(
            error
        )  # to make the catalog's own tables
        return is_race or (
            name in ("OperationalError", "InterfaceError") and not _REFUSED_LOGIN.search(str(error))
        )
    if library in ("requests", "urllib3"):
        return not isinstance(error, ValueError) and name != "SSLError"
    return isinstance(error, _MAY_PASS)


def _secrets(properties: Mapping[str, Any]) -> Iterator[str]:
    for key, value in properties.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif value and _SECRET_KEY.search(key):
            yield from filter(None, (str(value), str(value).rpartition(":")[2]))
        else:  # An address may have a password, even without its host, or a token in its query.
            found = re.findall(r"://[^:/]*:(?:(.+)@|([^/@]*[^/@\d][^/@]*))|[?&]\w+=([^&]+)", str(value))
            yield from filter(
                None, (part for groups in found for it in groups for part in (it, *it.split("@")))
            )
