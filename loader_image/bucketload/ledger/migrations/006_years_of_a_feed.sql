alter type bucketload.state add value 'adopted';
alter type bucketload.state add value 'unloaded';

alter table bucketload.entries
    add hash_before_move bytea, -- of the version that it may only be a copy of
    add cleared_at timestamptz, -- when `after_load` was done with it
    add clearing_problem text, -- why `after_load` last failed
    add has_overruled boolean not null default false, -- its rows beat an earlier entry's, against `order_by`
    add erased_rows bigint not null default 0, -- that it had loaded, and that `rows` no longer counts
    add is_pruned boolean not null default false, -- its replaced rows have been deleted
    add dropped_digest text; -- of the dropped columns that its replaced rows and rejects are known to lack
create index entries_unread on bucketload.entries (target_id, etag) where sha256 is null and not is_open;
create index entries_with_rejects on bucketload.entries (target_id) where rejected_rows > 0;
create index entries_with_erased_rows on bucketload.entries (source) where erased_rows > 0;
create index entries_not_cleared on bucketload.entries (target_id) where clearing_problem is not null;

alter table bucketload.objects
    add is_moved boolean not null default false, -- it has a new URI, and no listing has shown it there yet
    add copied_at timestamptz; -- the time that it has there, which says nothing of its age
create index objects_moved on bucketload.objects (target_id) where is_moved;

alter table bucketload.targets add has_adopted_rows boolean not null default false; -- so it must not turn up empty

-- Each path that a source has had, with its last settings there.
create table bucketload.sources (
    target_id integer not null references bucketload.targets,
    name text not null,
    path text not null,
    config text not null,
    seen_at timestamptz not null default now(), -- to the hour
    adopted_before timestamptz,
    pruned_at timestamptz,
    granted text[] not null default '{}',
    primary key (target_id, name, path)
);
insert into bucketload.sources (target_id, name, path, config, seen_at)
select distinct on (1, 2, 3) target_id, source, config ->> 'path', config::text, planned_at
from bucketload.runs where strpos(config::text, '\u0000') = 0 order by 1, 2, 3, id desc;

-- What people did to a table as a whole.
create table bucketload.table_actions (
    id bigint generated always as identity primary key,
    target_id integer not null references bucketload.targets,
    source text not null,
    action text not null,
    actor text not null,
    detail text,
    acted_at timestamptz not null default now()
);
create index on bucketload.table_actions (target_id, action);

-- The folders that `after_load` has ever moved files to, and where each version went.
create table bucketload.archives (folder text primary key);
create table bucketload.copies (
    uri text collate "C" not null,
    etag text not null,
    location text collate "C" not null unique,
    copy_etag text, -- null until it has been made
    primary key (uri, etag)
);

-- The rows that a replaced version has in common with its successor, which are stored only as the successor's.
create table bucketload.shared_rows (
    file_id bigint primary key,
    holder_id bigint not null,
    loaded_at text,
    spans jsonb not null -- [the first one's number, its number in the holder, how many] for each
);
create index on bucketload.shared_rows (holder_id);

-- The values whose rows may never load again, as salted hashes.
alter table bucketload.targets add salt uuid not null default gen_random_uuid();
create table bucketload.erasures (
    target_id integer not null references bucketload.targets,
    column_name text not null,
    path text[] not null, -- to a field inside the column's JSON
    digest bytea not null,
    salt uuid not null, -- of the table that it was first erased from
    only_for text not null default '', -- the source that has brought it from another table
    primary key (target_id, column_name, path, digest, only_for)
);

create view bucketload.audit as
select acted_at, actor, action, table_name, source, file_id, null as detail
from bucketload.actions join bucketload.entries entry on entry.id = file_id
join bucketload.targets target on target.id = entry.target_id
union all
select acted_at, actor, action, table_name, source, null, detail
from bucketload.table_actions join bucketload.targets target on target.id = target_id;
