-- What qualifies an entry's state. Earlier formats hid each of these in a column that means something else.
alter table bucketload.entries
    add is_open boolean not null default false, -- it can still load, if only under other settings
    add awaits_marker boolean not null default false, -- a folder that is not complete yet
    add is_resend boolean not null default false, -- ignored, as it has the bytes of the loaded version
    add rows_lost boolean not null default false, -- it loaded, and then the table was emptied or dropped
    drop constraint entries_check;

update bucketload.entries set is_open = true
where state in ('pending', 'held') or state = 'ignored' and config_digest is not null;
update bucketload.entries set awaits_marker = true
where etag = 'waiting' and object_id in (select id from bucketload.objects where uri like '%/');
update bucketload.entries set is_resend = true
where state = 'ignored' and message = 'it has the same bytes as the loaded version';
update bucketload.entries set rows_lost = true, sha256 = null where sha256 = '';

alter table bucketload.entries
    add constraint open_until_settled check (state = 'ignored' or is_open = (state in ('pending', 'held'))),
    add constraint loaded_has_a_hash check (state <> 'loaded' or sha256 is not null or rows_lost);

drop index bucketload.entries_open;
create index entries_open on bucketload.entries (target_id, state) where is_open;

-- This table, `kept_rows` and `deleted_keys` belong to the PostgreSQL destination, not to the ledger.
-- `entries.pages` is no longer used. It stays so that a loader of format 1 gets as far as the trigger that stops it.
create table bucketload.page_hints (
    file_id bigint primary key,
    pages int8range not null -- where the table grew as the file's rows went in
);
insert into bucketload.page_hints select id, pages from bucketload.entries where pages is not null;
