"""What a DAG's docs say in the Airflow UI."""

import re
from pathlib import Path

from bucketload.errors.wording import printable


def docs_of(file: Path, problem: str | None = None) -> str:
    """Return Markdown that shows the source's file as it was written, below its problem if it has one."""
    parts = ["This source loads nothing until its file is fixed:", _code_block(problem)] if problem else []
    try:
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:  # `problem` already says that the file cannot be read.
        return "\n\n".join(parts)
    return "\n\n".join([*parts, _code_block(f"# {file.name}\n{text}", "yaml")])


def _code_block(text: str, language: str = "") -> str:
    """Put text in a Markdown code block that no backticks in it can end."""
    fence = "```" + max(re.findall("`+", text), key=len, default="")[2:]
    lines = [line if line.isprintable() else printable(line) for line in text.splitlines()]
    return "\n".join([fence + language, *lines, fence])
