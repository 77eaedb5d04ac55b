-- A loader of format 1 takes a later number in `migrations` for a wrong setting, and Airflow would not retry it.
-- So later formats are recorded here, and the trigger below stops older loaders with an error that they do retry.
create table bucketload.formats (
    version integer primary key,
    applied_at timestamptz not null default now()
);

create function bucketload.stop_older_loaders() returns trigger language plpgsql as $$
begin
    if coalesce(nullif(current_setting('bucketload.format', true), ''), '1')::integer
       < (select max(version) from bucketload.formats) then
        raise 'the ledger has been upgraded, and this loader has not' using errcode = 'cannot_connect_now';
    end if;
    return null;
end
$$;
create trigger stop_older_loaders before insert or update on bucketload.entries for each statement
when (current_setting('application_name') = 'bucketload') execute function bucketload.stop_older_loaders();

-- How a source's files have spelled a column's values. Null is what none has shown yet.
create table bucketload.spellings (
    target_id integer not null references bucketload.targets,
    source text not null,
    column_name text not null,
    files text not null, -- the source's path and globs, by which it is known again under another name
    decimal_mark text,
    thousands_marks text,
    day_first boolean,
    seen_with text not null, -- the files' separators, or the marks within their dates
    primary key (target_id, source, column_name)
);

-- `accepted` is no longer written. Loaders of format 1 read it before the trigger can stop them.
alter table bucketload.entries
    add causes jsonb, -- why it is held
    add accepted_doubts text[] not null default '{}', -- the kinds of cause that a person has overruled
    add removed_rows bigint not null default 0, -- that left the table as it loaded
    add found_version_id text, -- for an entry from before its source read every version
    add marked_at timestamptz; -- when a folder's marker was written

alter table bucketload.headers add signs text not null default ''; -- such as a currency's, which its name leaves out
alter table bucketload.runs add removed_rows bigint not null default 0; -- by a corrected `delete_when`
alter table bucketload.batches add later_config json; -- in place of its run's, once its task has been tried again

update bucketload.entries
set causes = jsonb_build_array(jsonb_build_object('kind', doubt.kind, 'problem', message))
from (values
    ('duplicate', 'it has the same bytes as %'),
    ('small_snapshot', 'it %If that is right, accept it, or lower `snapshot.min_size`%'),
    ('part_of_a_dump', 'it looks like one part of a delivery%'),
    ('rewritten_part', 'parts that were loaded from its folder are gone%')
) as doubt (kind, pattern)
where state = 'held' and message like doubt.pattern;

update bucketload.entries set accepted_doubts = '{duplicate, small_snapshot, part_of_a_dump, rewritten_part}'
where accepted and state = 'loaded';

-- Without a primary key, a table that is in a publication needs this before rows can be deleted from it.
alter table bucketload.actions replica identity full;
alter table bucketload.bad_rows replica identity full;
alter table bucketload.kept_rows replica identity full;

create view bucketload.causes as
select entry.id as file_id, cause ->> 'kind' as kind, (cause ->> 'line')::bigint as line,
       cause ->> 'column' as column_name, cause ->> 'problem' as problem,
       coalesce(cause -> 'suggestions', '[]') as suggestions
from bucketload.entries entry, jsonb_array_elements(entry.causes) cause
where entry.state = 'held';
