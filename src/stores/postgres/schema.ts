/** The database's clock in milliseconds since 1970, as an SQL expression that an index can be searched by. */
export const NOW = '(extract(epoch from statement_timestamp()) * 1000)::bigint';

/**
 * One entry for each schema version; a released entry never changes. Every write is one call of a function, so
 * it is one round trip and a frozen client holds no lock. Each locks the session's row first, which orders
 * them. A `token` names a write, so that it can be sent again when its reply was lost.
 */
export function storeMigrations(schema: string): string[] {
  return [
    `create sequence ${schema}.epochs;

     create table ${schema}.sessions (
       id text collate "C" primary key,
       status text not null default 'idle',
       position bigint not null default 0,
       updated_at bigint not null default 0,
       epoch bigint,                          -- Null once released.
       lease_until bigint not null default 0,
       waiting integer not null default 0,    -- How many inbox items are not settled.
       last_token uuid,
       job bigint                             -- The latest job that was enqueued for it, if there are workers.
     );
     create index sessions_by_time on ${schema}.sessions (updated_at, id) where position > 0;
     create index sessions_by_status on ${schema}.sessions (status, updated_at, id) where position > 0;
     create index sessions_unfinished on ${schema}.sessions (lease_until) where status = 'running' or waiting > 0;

     create table ${schema}.journal (
       session_id text collate "C" not null,
       position bigint not null, -- Of the last of the records.
       records text not null,    -- A JSON array. Not jsonb, which refuses NUL and lone surrogates.
       primary key (session_id, position)
     );

     create table ${schema}.inbox (
       session_id text collate "C" not null,
       key text collate "C" not null,
       number bigint generated always as identity,
       command text, -- Null once settled. The key stays, to refuse a repeat.
       primary key (session_id, key)
     );
     create index inbox_waiting on ${schema}.inbox (session_id, number) where command is not null;

     create function ${schema}.commit_durably() returns void language plpgsql as $$ begin
       if current_setting('synchronous_commit') = 'off' then set local synchronous_commit = on; end if;
     end $$;

     create function ${schema}.waiting_items(_id text) returns json language plpgsql as $$ begin
       return (
         select coalesce(json_agg(json_build_object('key', key, 'command', command) order by number), '[]')
         from ${schema}.inbox where session_id = _id and command is not null
       );
     end $$;

     create function ${schema}.acquire(_id text, _ttl bigint, _token uuid) returns json language plpgsql as $$
     declare taken ${schema}.sessions;
     begin
       perform ${schema}.commit_durably();
       insert into ${schema}.sessions as s (id, epoch, lease_until, last_token)
       values (_id, nextval('${schema}.epochs'), ${NOW} + _ttl, _token)
       on conflict (id) do update set epoch = excluded.epoch, lease_until = excluded.lease_until, last_token = _token
       where s.lease_until <= ${NOW} or s.last_token = _token
       returning * into taken;
       if not found then return null; end if;
       return json_build_object('epoch', taken.epoch, 'position', taken.position, 'inbox', ${schema}.waiting_items(_id));
     end $$;

     create function ${schema}.release(_id text, _epoch bigint) returns void language plpgsql as $$ begin
       update ${schema}.sessions set epoch = null, lease_until = 0 where id = _id and epoch = _epoch;
       if found then delete from ${schema}.sessions where id = _id and position = 0 and waiting = 0; end if;
     end $$;

     create function ${schema}.append(
       _id text, _epoch bigint, _from bigint, _to bigint, _records text,
       _status text, _consumed text[], _release boolean, _token uuid
     ) returns json language plpgsql as $$
     declare
       held ${schema}.sessions;
       settled integer := 0;
     begin
       select * into held from ${schema}.sessions where id = _id for update;
       if held.last_token = _token then return ${schema}.waiting_items(_id); end if;
       if held.epoch is distinct from _epoch or held.position <> _from then return null; end if;

       perform ${schema}.commit_durably();
       if _records is not null then insert into ${schema}.journal values (_id, _to, _records); end if;
       if cardinality(_consumed) > 0 then
         update ${schema}.inbox set command = null
         where session_id = _id and key = any (_consumed) and command is not null;
         get diagnostics settled = row_count;
       end if;
       update ${schema}.sessions set
         status = _status, position = _to, updated_at = ${NOW}, waiting = waiting - settled, last_token = _token,
         epoch = case when _release then null else epoch end,
         lease_until = case when _release then 0 else lease_until end
       where id = _id;
       return case when held.waiting > settled then ${schema}.waiting_items(_id) else '[]' end;
     end $$;

     create function ${schema}.post(_id text, _key text, _command text) returns boolean language plpgsql as $$ begin
       perform ${schema}.commit_durably();
       insert into ${schema}.sessions as s (id, waiting) values (_id, 1)
       on conflict (id) do update set waiting = s.waiting + 1;
       insert into ${schema}.inbox (session_id, key, command) values (_id, _key, _command) on conflict do nothing;
       if found then return true; end if;
       update ${schema}.sessions set waiting = waiting - 1 where id = _id;
       return false;
     end $$;

     create function ${schema}.remove(_id text) returns void language plpgsql as $$ begin
       perform ${schema}.commit_durably();
       -- There must be a row to lock, or a first post could land between the deletes.
       insert into ${schema}.sessions (id) values (_id) on conflict (id) do update set waiting = 0;
       delete from ${schema}.journal where session_id = _id;
       delete from ${schema}.inbox where session_id = _id;
       delete from ${schema}.sessions where id = _id;
     end $$;`,
  ];
}
