create table bucketload.migrations (
    version integer primary key,
    applied_at timestamptz not null default now()
);

-- A table that is loaded into.
create table bucketload.targets (
    id integer generated always as identity primary key,
    table_name text not null unique,
    shape jsonb not null default '{}', -- the mode and keys that its rows were chosen by
    left_empty boolean not null default false, -- by deletions that were merged
    first_run_at timestamptz not null default now()
);

-- Every header that a target's files have had, whether or not it has become a column.
create table bucketload.headers (
    target_id integer not null references bucketload.targets,
    name text not null,
    inferred_type text, -- null if a person chose the type, or there is none yet
    primary key (target_id, name)
);

-- For sources that usually list only their recent folders.
create table bucketload.full_listings (
    target_id integer not null references bucketload.targets,
    source text not null,
    config_digest text not null,
    listed_at timestamptz not null,
    primary key (target_id, source)
);

-- A run that had something to do, with the source's settings at the time.
create table bucketload.runs (
    id bigint generated always as identity primary key,
    target_id integer not null references bucketload.targets,
    source text not null,
    run_key text not null,
    config json not null,
    planned_at timestamptz not null default now(),
    unique (source, run_key)
);

create table bucketload.batches (
    id bigint generated always as identity primary key,
    run_id bigint not null references bucketload.runs,
    position integer not null,
    label text not null,
    unique (run_id, position)
);

-- Whoever changes an entry first locks its object's row.
create table bucketload.objects (
    id bigint generated always as identity primary key,
    target_id integer not null,
    uri text collate "C" not null,
    etag text, -- the version accounted for; null to look again
    unique (target_id, uri)
);

create type bucketload.state as enum ('pending', 'loaded', 'held', 'replaced', 'ignored', 'missing');

-- One version of an object.
create table bucketload.entries (
    id bigint generated always as identity primary key,
    object_id bigint not null references bucketload.objects,
    target_id integer not null,
    source text not null,
    etag text not null,
    version_id text, -- only where every version is read
    parts jsonb, -- a complete folder's: [key, etag, size] for each
    size bigint not null,
    modified_at timestamptz not null,
    state bucketload.state not null,
    message text,
    config_digest text, -- the settings that it waits or was refused under; null once its state is final
    forced boolean not null default false, -- asked for by `reload`
    accepted boolean not null default false, -- a person has overruled the doubts about it
    reload_of bigint, -- the first entry for the same version
    starts smallint not null default 0, -- attempts that began and never reported back
    run_id bigint,
    batch_id bigint,
    sha256 bytea,
    rows bigint not null default 0,
    pages int8range, -- where the table grew as its rows went in: a hint for finding them again
    rejected_rows bigint not null default 0,
    seen_at timestamptz not null default now(),
    settled_at timestamptz,
    replaced_at timestamptz,
    check (state <> 'loaded' or sha256 is not null)
);
create index on bucketload.entries (object_id);
create index on bucketload.entries (run_id, batch_id);
create index entries_by_source on bucketload.entries (source, id);
create index entries_not_loaded on bucketload.entries (state, id) where state <> 'loaded';
create index entries_open on bucketload.entries (target_id, state) where config_digest is not null;
create index entries_loads on bucketload.entries (source, settled_at) include (rows) where state = 'loaded' or rows > 0;
create index entries_folders on bucketload.entries (target_id) where parts is not null and state = 'loaded';
create index entries_with_rows on bucketload.entries (target_id, sha256) where state = 'loaded' and rows > 0;

create table bucketload.schema_changes (
    id bigint generated always as identity primary key,
    file_id bigint not null references bucketload.entries,
    column_name text not null,
    old_type text,
    new_type text not null,
    changed_at timestamptz not null default now()
);
create index on bucketload.schema_changes (file_id);

-- What people did to entries.
create table bucketload.actions (
    file_id bigint not null references bucketload.entries on delete cascade,
    action text not null,
    actor text not null,
    acted_at timestamptz not null default now()
);
create index on bucketload.actions (file_id);

-- Runs that have asked for their reload, so that another try of one does not ask again.
create table bucketload.reloading_runs (
    source text not null,
    run_key text not null,
    primary key (source, run_key)
);

create table bucketload.bad_rows (
    file_id bigint not null,
    line bigint not null,
    column_name text,
    reason text not null,
    raw text
);
create index on bucketload.bad_rows (file_id, line);

-- In merge mode, the keys whose winning row is a deletion, with what that row competes by.
create table bucketload.deleted_keys (
    target_id integer not null,
    key jsonb not null,
    compared jsonb not null,
    file_id bigint not null,
    row_number bigint not null,
    primary key (target_id, key)
);

create table bucketload.kept_rows (
    file_id bigint not null,
    "row" jsonb not null
);
create index on bucketload.kept_rows (file_id);

-- The views are the public face of the ledger. The tables above may change from release to release.
create view bucketload.files as
select entry.id, entry.source, target.table_name, object.uri, entry.etag, entry.size, entry.state::text,
       entry.rows, entry.rejected_rows, entry.message, entry.modified_at, entry.seen_at, entry.settled_at,
       entry.replaced_at
from bucketload.entries entry
join bucketload.objects object on object.id = entry.object_id
join bucketload.targets target on target.id = entry.target_id;

create view bucketload.rejects as
select file_id, line, column_name, reason, raw from bucketload.bad_rows;

create view bucketload.replaced_rows as
select file_id, "row" from bucketload.kept_rows;
