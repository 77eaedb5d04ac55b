"""moto's server, without the work on each request that no test looks at, and with Glue's check of versions."""

import gc
import logging
import os
import threading
from typing import Any


def refuse_stale_glue_versions() -> None:
    """AWS refuses to update a table that has changed since it was read. moto would let every racer win."""
    from moto.glue.exceptions import GlueClientError
    from moto.glue.responses import GlueResponse

    update_table, one_at_a_time = GlueResponse.update_table, threading.Lock()

    def update_if_unchanged(request: Any) -> Any:
        with one_at_a_time:
            table = request.glue_backend.get_table(
                request._get_param("DatabaseName"), request._get_param("TableInput")["Name"]
            )
            if request._get_param("VersionId") not in (None, table.as_dict()["VersionId"]):
                raise GlueClientError(
                    "ConcurrentModificationException", "Update table failed due to concurrent modifications."
                )
            return update_table(request)

    GlueResponse.update_table = update_if_unchanged  # type: ignore[method-assign, assignment]


if __name__ == "__main__":
    gc.set_threshold(100_000)
    os.environ["MOTO_DISABLE_GLOBAL_CORS"] = "true"  # moto reads it on import.
    from moto import backends
    from moto.server import main

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    # For each request, it would list its own folder and look at all that is in it.
    services = list(backends.list_of_moto_modules())
    backends.list_of_moto_modules = lambda: services
    refuse_stale_glue_versions()
    main()
