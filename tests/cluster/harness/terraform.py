"""OpenTofu, or else Terraform, on a copy of the module."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tests.cluster.harness.kubernetes import CommandError

ROOT = Path(__file__).parents[3]


def copy_module(into: Path) -> Path:
    """The module and what it reads, so that no state is left in the checkout."""
    state = shutil.ignore_patterns(".terraform*", "*.tfstate*", "*.tfvars")
    for folder in ("terraform", "helm", "docs/reference", "loader_image/bucketload/config/presets"):
        shutil.copytree(ROOT / folder, into / folder, ignore=state)
    return into / "terraform"


class Terraform:
    """One working directory. It sees the AWS settings that it is given, and none of the user's."""

    def __init__(self, folder: Path, aws_settings: Mapping[str, str]) -> None:
        program = shutil.which("tofu") or shutil.which("terraform")
        if not program:
            raise CommandError("The Terraform tests need tofu or terraform on PATH.")
        self._program = program
        self._folder = folder
        self._environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
            **aws_settings,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "CHECKPOINT_DISABLE": "1",
            "TF_INPUT": "0",
            # Under emulation, collecting garbage is much of the cost of loading the aws provider's schema.
            "GOGC": "off",
            "GOMEMLIMIT": "1500MiB",
        }

    def set_variables(self, **variables: Any) -> None:
        (self._folder / "terraform.tfvars.json").write_text(json.dumps(variables))

    def run(self, command: str, *arguments: str) -> str:
        done = subprocess.run(
            [self._program, command, "-no-color", *arguments],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        if done.returncode:
            raise CommandError(
                f"{command} ended with exit code {done.returncode}:\n{done.stdout}{done.stderr}"
            )
        return done.stdout
