"""moto's server, without the work on each request that no test looks at."""

import gc
import logging
import os

if __name__ == "__main__":
    gc.set_threshold(100_000)
    os.environ["MOTO_DISABLE_GLOBAL_CORS"] = "true"  # moto reads it on import.
    from moto import backends
    from moto.server import main

    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    # For each request, it would list its own folder and look at all that is in it.
    services = list(backends.list_of_moto_modules())
    backends.list_of_moto_modules = lambda: services
    main()
