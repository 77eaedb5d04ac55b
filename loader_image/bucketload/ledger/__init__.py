"""The record of every version of every file, in PostgreSQL. It never touches a table that is loaded into.

Each query is a function that takes a transaction: `ledger.run(entries.with_ids, [7])`. Only `transitions` changes
an entry's state.
"""
