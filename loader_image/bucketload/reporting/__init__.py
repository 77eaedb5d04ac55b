"""What the ledger says of a run or a source, for people and for Prometheus. Nothing here writes."""
