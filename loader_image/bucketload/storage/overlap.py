"""Finds a file that two sources would both take, from their paths and globs alone.

It makes up keys that fit both sources' globs, and lets each source's own `Selection` judge them. So it may miss an
overlap, but never reports one that is not there.
"""

import re
import string
from collections import deque
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import islice, product

import bracex

from bucketload.config import Source
from bucketload.storage.keys import Selection

Pattern = tuple[str, ...]
"""Steps in fnmatch's syntax. Each matches one character, but `*` any within a name and `**` any at all."""

_STEP = re.compile(r"\*+|\[[!^]?.[^]]*\]|\\?.", re.DOTALL)
_STARS_WITHIN_A_NAME = re.compile(r"(?<=[^/{,])\*{2,}|\*{2,}(?=[^/},])")
_REPEATING = ("*", "**")
_FILLERS = "x" + string.digits + string.ascii_letters
_MOST_TRIES = 2000  # Braces multiply, as in `{2000..2040}/{01..12}/*`.


def file_in_common(one: Source, other: Source) -> str | None:
    """Return the URI of such a file. Of a source with manifests, only those count: their lists cannot be known."""
    outer, inner = sorted((one.path, other.path), key=len)
    if not inner.startswith(outer):
        return None
    choices = [
        [(*map(_literal, source.path.removeprefix(outer)), *it) for glob in globs for it in _patterns(glob)]
        for source in (one, other)
        for globs in (source.include, *([source.manifest.name] if source.manifest else []))
    ]
    keys = (key for it in islice(product(*choices), _MOST_TRIES) for key in _examples(it))
    return next(
        (outer + key for key in keys if _takes(one, outer + key) and _takes(other, outer + key)), None
    )


def _takes(source: Source, uri: str) -> bool:
    if source.archive_folder and uri.startswith(source.archive_folder):
        return False
    selection, key = Selection(source), uri.removeprefix(source.path)
    return selection.is_manifest(key) if source.by_manifest else key in selection


def _patterns(glob: str) -> Iterator[Pattern]:
    """Spell out a glob's alternatives: those in braces, and for each `**/` either no folder or some."""
    for plain in bracex.iexpand(_STARS_WITHIN_A_NAME.sub("*", glob), keep_escapes=True):
        first, *others = (plain if "/" in plain else f"**/{plain}").split("**/")
        for parts in product(*((part, f"**/{part}") for part in others)):
            yield tuple(map(_step, _STEP.findall(first + "".join(parts))))


def _step(text: str) -> str:
    return _literal(text[-1]) if text.startswith("\\") else text.replace("[^", "[!", 1)


def _literal(character: str) -> str:
    return f"[{character}]" if character in "*?[" else character


def _examples(patterns: Sequence[Pattern]) -> Iterator[str]:
    """First with something in place of each star, since the shortest match of `*.csv` is a hidden file."""
    if _match_of_all(patterns) is not None:
        yield from filter(None, map(_match_of_all, product(*((_padded(it), it) for it in patterns))))


def _padded(pattern: Pattern) -> Pattern:
    return tuple(it for step in pattern for it in (("?", step) if step in _REPEATING else (step,)))


def _match_of_all(patterns: Sequence[Pattern]) -> str | None:
    """Return a short text that matches every pattern, if there is one."""
    waiting = deque([("", tuple(patterns))])  # A text so far, and what is left of each pattern after it.
    seen = set()
    while waiting:
        text, rests = waiting.popleft()
        if not any(rests):
            return text
        if rests in seen:
            continue
        seen.add(rests)
        stars = [at for at, rest in enumerate(rests) if rest and rest[0] in _REPEATING]
        waiting.extendleft((text, (*rests[:at], rests[at][1:], *rests[at + 1 :])) for at in stars)
        if all(rests) and (character := _character_for(*(rest[0] for rest in rests))):
            waiting.append(
                (text + character, tuple(it if at in stars else it[1:] for at, it in enumerate(rests)))
            )
    return None


@cache
def _character_for(*steps: str) -> str | None:
    def fits(character: str, step: str) -> bool:
        return step in ("/", "**") if character == "/" else fnmatchcase(character, step)

    return next((it for it in _FILLERS + "".join(steps) if all(fits(it, step) for step in steps)), None)
