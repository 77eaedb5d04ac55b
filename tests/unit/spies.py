"""Seeing which way the code went, where two ways give the same answer."""

from contextlib import contextmanager
from unittest import mock


@contextmanager
def results_of(owner, name):
    """Gives a list of what that function returns meanwhile. A fast path that declines gives None, which is left out."""
    function, results = getattr(owner, name), []

    def spy(*arguments, **options):
        if (result := function(*arguments, **options)) is not None:
            results.append(result)
        return result

    with mock.patch.object(owner, name, spy):
        yield results
