"""Turns a file's bytes into chunks of Arrow columns. Readers report what a file says, and know nothing of tables.

`registry` lists the formats, and each has a folder here. `grids` is what CSV files and workbooks have in common.
"""
