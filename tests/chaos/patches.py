"""Changes made to a loader from outside, before it starts. The product has no switch for any of them."""

import os
import signal

from botocore.config import Config

from bucketload.errors import retrying
from bucketload.formats import files as format_files
from bucketload.ledger import locks
from bucketload.ledger.commits import Marker
from bucketload.pipeline import batching, changing
from bucketload.storage import s3, scratch


def hurry():
    """Shorter waits, so that a fault costs little time. There are enough of them to outlast a restart."""
    retrying.PAUSES = (0.01, 0.02, 0.05, 0.1, *[0.25] * 120)
    s3.CLIENT_CONFIG = s3.CLIENT_CONFIG.merge(Config(read_timeout=1))
    os.environ["BUCKETLOAD_LOCK_SECONDS"] = "0.5"


def shrink_the_disk():
    """A scratch disk of 100 bytes, so that nearly every file is more than ten times that, and counts as large."""
    os.environ["BUCKETLOAD_SCRATCH_MB"] = "0.0001"
    scratch.IN_MEMORY_BYTES, batching._GROUP_BYTES = 20, 0


def never_retry():
    retrying.PAUSES = ()


def remove_the_guard():
    """Commit without locking the files or asking whether they are still pending."""
    locks.claim = lambda transaction, entry_ids, digest: set(entry_ids)


def die_on_reading_the_killer():
    """As the kernel ends a process that runs out of memory."""
    read = format_files.read_file

    def read_or_die(file, uri, *others):
        if "killer" in uri:
            os.kill(os.getpid(), signal.SIGKILL)
        return read(file, uri, *others)

    format_files.read_file = read_or_die


def ignore_the_marker():
    """Take a commit whose reply was lost for one that did not land."""
    from bucketload.destinations.iceberg import markers

    markers.marker_of = lambda metadata: Marker()
    changing.check_in_step = lambda transaction, target: None


def die_before_the_commit():
    """Its intent is in the ledger by then."""
    from bucketload.destinations.iceberg import sending

    sending.send = lambda *_: os.kill(os.getpid(), signal.SIGKILL)


def die_after_the_commit():
    """The table has the rows, and the ledger has not heard."""
    from bucketload.destinations.iceberg import sending

    send = sending.send
    sending.send = lambda *arguments: send(*arguments) and os.kill(os.getpid(), signal.SIGKILL)
