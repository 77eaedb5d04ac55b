"""Turns a file's chunks into typed rows and rejects. `load` and `preview` both call `rows.validate`."""
