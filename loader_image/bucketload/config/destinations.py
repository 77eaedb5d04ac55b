"""The settings of the destinations that sources name. They may hold secrets, so no message quotes them."""

import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError, field_validator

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


def variable_of(name: str) -> str:
    return f"BUCKETLOAD_DESTINATION_{name.upper()}"


def in_environment(name: str) -> str | None:
    return os.environ.get(variable_of(name))


@lru_cache(maxsize=16)
def parse_settings(name: str, text: str | None) -> IcebergSettings:
    example = 'such as {"type": "iceberg", "catalog": {"type": "glue"}}'
    if not text:
        raise ConfigError(
            f"there is no destination {name}: set {variable_of(name)} to its settings, {example}"
        )
    # Both errors are left out as causes, because they quote the settings.
    try:
        return IcebergSettings.model_validate(yaml.safe_load(text))
    except ValidationError as error:
        # Without a space after its colon, YAML takes a value for a part of its key.
        problems = re.sub(r":\S+", ":***", explain(error))
        raise ConfigError(f"the settings of the destination {name} are wrong: {problems}") from None
    except (yaml.YAMLError, ValueError):
        raise ConfigError(f"the settings of the destination {name} must be JSON or YAML, {example}") from None
