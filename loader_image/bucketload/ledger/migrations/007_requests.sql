-- Keys of a source that apply to this one version, as JSON. It is text, since jsonb cannot hold every character.
alter table bucketload.entries add own_settings text;

-- With `snapshot.per`, how many of its rows newer deliveries have replaced, and how many on the day that it loaded.
alter table bucketload.entries
    add restated_rows bigint not null default 0,
    add restated_that_day bigint not null default 0;

-- For counting each day's rows once.
create index entries_loaded_again on bucketload.entries (source, settled_at)
where rows > 0 and (state <> 'loaded' or reload_of is not null or restated_that_day > 0);

-- What people have asked for in the UI, and only a loader can do. Terms and answers are JSON.
create table bucketload.requests (
    id bigint generated always as identity primary key,
    source text not null,
    file_id bigint references bucketload.entries on delete cascade,
    kind text not null,
    terms text not null,
    actor text not null,
    asked_at timestamptz not null default now(),
    config text, -- the source, as it was when a loader was sent for
    problem text, -- why the last loader could not answer
    answer text
);
create index on bucketload.requests (file_id);
