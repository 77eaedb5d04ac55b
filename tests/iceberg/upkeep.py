"""Maintenance without the days of waiting."""

OWN = "(select id from bucketload.targets where table_name = %s)"


def keep_no_history(table):
    table().transaction().set_properties({"history.expire.max-snapshot-age-ms": "0"}).commit_transaction()


def maintain_twice(landing, days_apart=4):
    done = landing.maintain()
    earlier = f"update bucketload.unreferenced_files set seen_at = seen_at - %s * interval '1d' where target_id = {OWN}"
    landing.sql(earlier, days_apart, landing.full_table)
    return done + landing.maintain()
