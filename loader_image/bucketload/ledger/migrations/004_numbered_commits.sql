-- For tables outside this database, whose commits cannot be part of its transactions.
-- Such a target's `table_name` starts with its destination's name, as in lake.raw.orders.

-- A commit that is about to be sent, with all that the ledger must record once it has landed.
create table bucketload.intents (
    target_id integer primary key references bucketload.targets,
    number bigint not null,
    id uuid not null,
    proposal text not null, -- JSON that only the destination reads
    settlement text not null, -- JSON, as text because jsonb cannot hold every message
    made_at timestamptz not null default now()
);

-- The bad rows of an intent's files.
create table bucketload.intended_bad_rows (like bucketload.bad_rows);
alter table bucketload.intended_bad_rows replica identity full;

-- The recent commits that have landed and been recorded.
create table bucketload.commits (
    target_id integer not null references bucketload.targets,
    number bigint not null,
    id uuid not null,
    settled_at timestamptz not null default now(),
    primary key (target_id, number)
);

alter table bucketload.targets add maintained_at timestamptz;
alter table bucketload.batches add is_maintenance boolean not null default false;

-- These two belong to the Iceberg destination, not to the ledger.
create table bucketload.side_files (
    id bigint generated always as identity primary key,
    target_id integer not null references bucketload.targets,
    location text not null,
    file_id bigint, -- whose replaced rows it has, or null if it has deleted keys
    rows bigint not null
);
create index on bucketload.side_files (target_id, file_id);

create table bucketload.unreferenced_files (
    target_id integer not null references bucketload.targets,
    location text not null,
    seen_at timestamptz not null default now(),
    primary key (target_id, location)
);
