"""A source's DAG: its tasks, schedule, trigger form and docs."""
