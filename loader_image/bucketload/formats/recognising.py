"""Tells which preset a file is for, by its key or the start of its text."""

import re
from contextlib import suppress
from typing import IO

from bucketload.config import presets
from bucketload.errors import BadFile
from bucketload.formats.containers import unpacked_start

_START_BYTES = 16 << 10


def preset_for(file: IO[bytes], key: str) -> str | None:
    text = ""
    with suppress(BadFile):
        text = unpacked_start(file, _START_BYTES).decode("utf-8-sig", errors="replace")
    signs = presets.read("signs")
    by_text = (
        name for name, it in signs.items() if any(re.search(sign, text) for sign in it.get("text", ()))
    )
    by_key = (name for name, it in signs.items() if "key" in it and re.search(it["key"], key))
    return next(by_text, None) or next(by_key, None)
