"""The work itself, written once for every format, mode and destination.

plan → load → prepare → commit is the way of a file. `operations`, `reloading`, `restoring`, `unloading`,
`erasing` and `taking_over` are what people ask for, and `maintenance` is the upkeep that runs do by themselves.
"""
