"""The one place that decides to try again."""

import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from bucketload.errors import TransientError

log = logging.getLogger(__name__)
T = TypeVar("T")

PAUSES = (0.2, 1, 3, 8)


def retry(work: Callable[[], T]) -> T:
    """Repeat `work`, with backoff, for as long as it fails in a way that may pass."""
    for pause in PAUSES:
        try:
            return work()
        except TransientError as error:
            log.warning("trying again: %s", error)
            time.sleep(pause * random.uniform(0.75, 1.25))
    return work()
