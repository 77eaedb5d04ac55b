"""Translates S3's failures into bucketload's errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import botocore.exceptions as aws
import urllib3.exceptions

from bucketload.errors import BadFile, BucketloadError, ConfigError, Denied, FileGone, TransientError
from bucketload.errors.causes import Kind

_TRANSIENT_CODES = {
    "RequestTimeout",
    "ExpiredToken",
    "TokenRefreshRequired",
    "RequestTimeTooSkewed",
    "OperationAborted",
}
_THROTTLED = re.compile("Throttl|SlowDown|RequestLimitExceeded|TooManyRequests|KMSInternal|DependencyTimeout")
# These errors are about the credentials or the region. Blaming the file would hold every file.
_CONFIG_CODES = re.compile("Token|AccessKey|Signature|Authoriz|Redirect|Account|AllAccess|Security|Location")


def may_pass(error: aws.ClientError) -> bool:
    """Whether the same request to AWS may well succeed later."""
    code = error.response.get("Error", {}).get("Code", "")
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status >= 500 or status == 429 or code in _TRANSIENT_CODES or bool(_THROTTLED.search(code))


@contextmanager
def translate_errors(uri: str, reading: bool) -> Iterator[None]:
    """Raise boto3's errors as bucketload's. `reading` says that one file is being read, so that it may be at fault."""
    try:
        yield
    except aws.ClientError as error:
        raise _error_for_response(error, uri, reading) from error
    except (aws.NoCredentialsError, aws.PartialCredentialsError) as error:
        raise ConfigError(
            "no AWS credentials were found: set AWS_ACCESS_KEY_ID, a profile or a role"
        ) from error
    except (aws.ParamValidationError, aws.NoRegionError) as error:
        raise ConfigError(f"cannot ask S3 for {uri}: {' '.join(str(error).split())}") from error
    except (aws.BotoCoreError, urllib3.exceptions.HTTPError) as error:
        raise TransientError(f"cannot reach S3 for {uri}: {error}") from error


@contextmanager
def translate_changes(uri: str, deed: str) -> Iterator[None]:
    """As `translate_errors`, around a copy or a deletion."""
    with translate_errors(uri, reading=False):
        try:
            yield
        except aws.ClientError as error:
            details = error.response.get("Error", {})
            if may_pass(error):
                raise
            if details.get("Code") in ("NoSuchKey", "NoSuchVersion", "404", "412", "PreconditionFailed"):
                raise FileGone("it was deleted or overwritten meanwhile") from error
            raise ConfigError(
                f"S3 refused to {deed} ({details.get('Code')}: {details.get('Message')})"
            ) from error


def _error_for_response(error: aws.ClientError, uri: str, reading: bool) -> BucketloadError:
    """Decide whether S3's error means trying again, a wrong setting, a file that is gone or a file to hold."""
    code = error.response.get("Error", {}).get("Code", "")
    reason = f"{code}: {error.response.get('Error', {}).get('Message', '')}"
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if may_pass(error):
        return TransientError(f"S3 could not serve {uri} just now ({reason})")
    if error.operation_name.startswith("AssumeRole"):
        return ConfigError(f"a role could not be assumed ({reason}). Check `role_arn` and its trust policy")
    if code == "NoSuchBucket":
        return ConfigError(f"the bucket {uri.split('/')[2]} does not exist: check `path`")
    if reading and status in (404, 412):
        return FileGone(f"it was {'deleted' if status == 404 else 'overwritten'} before it was read")
    if reading and code == "InvalidObjectState":
        return BadFile(
            Kind.ACCESS, "it is in an archive storage class", remedy="Restore it in S3, then retry it"
        )
    refused = f"S3 refused to read it ({reason})"
    if reading and (code == "AccessDenied" or code.startswith("KMS.")):
        error_class = Denied if code == "AccessDenied" else BadFile
        return error_class(Kind.ACCESS, refused, remedy="Allow s3:GetObject and kms:Decrypt, then retry it")
    if reading and not _CONFIG_CODES.search(code):
        remedy = "If it is encrypted with its sender's own key (SSE-C), have it sent without. Then retry it"
        return BadFile(Kind.ACCESS, refused, remedy=remedy)
    return ConfigError(f"S3 refused to {'read' if reading else 'list'} {uri} ({reason})")
