"""The settings of the destinations that sources name. They may hold secrets, so no message quotes them."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from bucketload.config.files import explain
from bucketload.config.sections import Section
from bucketload.errors import ConfigError

FindSettings = Callable[[str], str | None]
"""Gives the JSON or YAML of the destination with that name."""


class IcebergSettings(Section):
    type: Literal["iceberg"]
    catalog: dict[str, Any] = Field(repr=False)
    """PyIceberg's properties."""
    side_path: Annotated[str, Field(pattern=r"^s3://[^/]+")] | None = None
    """Where replaced rows and deleted keys are kept. By default, in a folder beside each table's own."""
    maintenance: bool = True
    """False leaves compaction, expiry and the tables' unreferenced files to Glue or S3 Tables."""

    @field_validator("catalog")
    @classmethod
    def _as_text(cls, catalog: dict[str, Any]) -> dict[str, Any]:
        """PyIceberg expects text where YAML would give a number or a boolean."""
        return {
            key: str(value).lower() if isinstance(value, bool | int | float) else value
            for key, value in catalog.items()
            if value is not None
        }


class SnowflakeSettings(Section):
    type: Literal["snowflake"]
    connection: dict[str, Any] = Field(repr=False)
    """The arguments of Snowflake's connector. `private_key` is a PEM text."""
    side_schema: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] = "bucketload"
    """Where markers, replaced rows and deleted keys are kept, in the tables' own database."""

    @field_validator("connection")
    @classmethod
    def _is_complete(cls, connection: dict[str, Any]) -> dict[str, Any]:
        if missing := [key for key in ("account", "database") if not connection.get(key)]:
            raise ValueError(f"it needs `{missing[0]}`")
        return connection


Settings = IcebergSettings | SnowflakeSettings
_BY_TYPE: dict[str, type[Settings]] = {"iceberg": IcebergSettings, "snowflake": SnowflakeSettings}


class _Typed(BaseModel):
    type: Literal["iceberg", "snowflake"]


def variable_of(name: str) -> str:
    return f"BUCKETLOAD_DESTINATION_{name.upper()}"


def key_in_environment(name: str) -> dict[str, str]:
    """A Snowflake destination's private key may be apart from its settings, so that those need not be secret."""
    variables = {"private_key": "BUCKETLOAD_PRIVATE_KEY", "private_key_file_pwd": "BUCKETLOAD_PASSPHRASE"}
    return {
        key: value for key, start in variables.items() if (value := os.environ.get(f"{start}_{name.upper()}"))
    }


def in_environment(name: str) -> str | None:
    return os.environ.get(variable_of(name))


@lru_cache(maxsize=16)
def parse_settings(name: str, text: str | None) -> Settings:
    example = 'such as {"type": "iceberg", "catalog": {"type": "glue"}}'
    if not text:
        raise ConfigError(
            f"there is no destination {name}: set {variable_of(name)} to its settings, {example}"
        )
    import yaml

    # Both errors are left out as causes, because they quote the settings.
    try:
        given = yaml.safe_load(text)
        return _BY_TYPE[_Typed.model_validate(given).type].model_validate(given)
    except ValidationError as error:
        # Without a space after its colon, YAML takes a value for a part of its key.
        problems = re.sub(r":\S+", ":***", explain(error))
        raise ConfigError(f"the settings of the destination {name} are wrong: {problems}") from None
    except (yaml.YAMLError, ValueError):
        raise ConfigError(f"the settings of the destination {name} must be JSON or YAML, {example}") from None
