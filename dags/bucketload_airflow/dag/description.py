"""What a DAG's docs say in the Airflow UI."""

import re
from pathlib import Path

from bucketload.errors.wording import printable


def docs_of(file: Path, problem: str | None = None) -> str:
    """The source's file as it was written, comments and all, below its problem if it has one."""
    parts = ["This source loads nothing until its file is fixed:", _fenced(problem)] if problem else []
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:  # Then that is the problem.
        return "\n\n".join(parts)
    return "\n\n".join([*parts, _fenced(f"# {file.name}\n{text}", "yaml")])


def _fenced(text: str, language: str = "") -> str:
    """A code block that no backticks in the text can end."""
    fence = "```" + max(re.findall("`+", text), key=len, default="")[2:]
    lines = [line if line.isprintable() else printable(line) for line in text.splitlines()]
    return "\n".join([fence + language, *lines, fence])
