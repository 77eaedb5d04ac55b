"""Generates a DAG file for each source, for those who would rather not have one file that loops over them all."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from bucketload.config import read_source, source_files
from bucketload.errors import ConfigError

_FOLDER = "generated"
_GENERATED_HEADER = (
    "# Written by `bucketload dags generate`, which overwrites and deletes it. Edit the source instead.\n"
)
_TEMPLATE = '''\
"""{what}."""

{imports}

{settings}{call}
'''
_CALLS_BUILD_DAGS = re.compile(rb"^[^#\n]*\bbuild_dags\(", re.MULTILINE)


@dataclass(frozen=True)
class Change:
    """A generated file to write or delete."""

    file: Path
    text: str | None
    """The file's new text, or None to delete it."""

    def __str__(self) -> str:
        return f"{'delete' if self.text is None else 'write'} {self.file}"

    def apply(self) -> None:
        try:
            if self.text is None:
                self.file.unlink()
                return
            self.file.parent.mkdir(exist_ok=True)
            # Replace the file in one step, as Airflow may be reading it.
            draft = self.file.with_name(f".{self.file.name}.{os.getpid()}")
            draft.write_text(self.text, encoding="utf-8")
            draft.replace(self.file)
        except OSError as error:
            raise ConfigError(f"cannot {self}: {error.strerror}") from error


def files_in(dags_dir: Path) -> list[Path]:
    """List the files that `generate` wrote."""
    return [
        it for it in sorted((dags_dir / _FOLDER).glob("*.py")) if _text_of(it).startswith(_GENERATED_HEADER)
    ]


def changes(sources_dir: Path, settings_module: str | None = None) -> list[Change]:
    """Return the changes that bring the files up to date. Any problem is raised here, before a file has changed."""
    sources_dir = Path(os.path.abspath(sources_dir))  # noqa: PTH100 - `resolve` would follow a linked folder.
    dags_dir = sources_dir.parent
    for file in dags_dir.glob("*.py"):
        if b"bucketload_airflow" in (code := file.read_bytes()) and _CALLS_BUILD_DAGS.search(code):
            raise ConfigError(f"{file} already makes a DAG of every source. Delete it to use generated files")
    if settings_module and not all(part.isidentifier() for part in settings_module.split(".")):
        raise ConfigError(f"--settings must name a module, such as my_settings, not {settings_module!r}")

    wanted = {
        dags_dir / _FOLDER / (f"load_{name}.py" if name else "shared.py"): _dag_file(
            name, sources_dir, settings_module
        )
        for name in (*_source_names(sources_dir), None)
    }
    present = {file: _text_of(file) for file in files_in(dags_dir)}
    for file in sorted(wanted.keys() - present.keys()):
        if file.exists() or file.is_symlink():
            raise ConfigError(f"{file} is in the way, and was not generated. Move it, or rename the source")
    return [
        Change(file, wanted.get(file))
        for file in sorted(wanted | present)
        if wanted.get(file) != present.get(file)
    ]


def _source_names(sources_dir: Path) -> list[str]:
    files: dict[str, Path] = {}
    for file in source_files(sources_dir):
        if (first := files.setdefault(read_source(file).name, file)) != file:
            raise ConfigError(f"{first.name} and {file.name} name the same source; rename one")
    return list(files)


def _dag_file(name: str | None, sources_dir: Path, settings_module: str | None) -> str:
    """A source's, or without a name, the file of the shared DAGs."""
    if name:
        what, builder, call = (
            f"The Airflow DAG of the source {name}",
            "build_one_dag",
            f'dag = build_one_dag("{name}", settings)',
        )
    else:
        what, builder, call = (
            "The Airflow DAGs that all sources share",
            "build_shared_dags",
            "globals().update(build_shared_dags(settings))",
        )
    own_import = f"from bucketload_airflow.folder import {builder}"
    if settings_module:
        imports, settings = f"{own_import}\nfrom {settings_module} import settings", ""
    else:
        imports = (
            f"from pathlib import Path\n\n{own_import}\nfrom bucketload_airflow.settings import Settings"
        )
        folder = json.dumps(sources_dir.name, ensure_ascii=False)  # In the quotes that formatters prefer.
        settings = f"settings = Settings.from_environment(Path(__file__).parents[1] / {folder})\n"
    return _GENERATED_HEADER + _TEMPLATE.format(what=what, imports=imports, settings=settings, call=call)


def _text_of(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
