"""A file's chunks to typed rows and rejects. `load` and `preview` both come through `rows.validate`."""
