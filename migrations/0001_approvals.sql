-- Every key starts with the tenant. No foreign key points at a busy row: its share locks would make multixacts.

create table installation (
    id uuid primary key default gen_random_uuid(),
    -- Where this data lived when it was last known to be current. See the trust view.
    lineage text not null,
    own_oid oid not null default 'installation'::regclass,
    written_by xid8 not null default pg_current_xact_id(),
    is_restored boolean not null default false,
    trusted_since timestamptz not null default clock_timestamp()
);
create unique index installation_has_one_row on installation ((true));

create view current_lineage as
select concat_ws('/', system_identifier, (select oid from pg_database where datname = current_database()),
                 left(pg_walfile_name(pg_current_wal_lsn()), 8)) as lineage
from pg_control_system();

insert into installation (lineage) select lineage from current_lineage;

-- A restored dump writes the row again, in another transaction and usually into another table.
create view trust as
select is_restored or xmin <> written_by::xid or tableoid <> own_oid as is_restored,
       current_setting('fsync') = 'on' and current_setting('synchronous_commit') <> 'off' as is_durable
from installation;

create table key_fingerprints (
    generation int primary key,
    fingerprint bytea not null
);

create table tenants (
    id uuid primary key,
    slug text not null unique,
    paused boolean not null default false,
    -- Set by a restore, and cleared when an admin resumes.
    restored_at timestamptz,
    key_generation int not null references key_fingerprints,
    preferences text not null default '{}',
    -- Changes with every change of authority, so that nodes know when their copy is old.
    stamp uuid not null default gen_random_uuid()
);

-- What a node must know before it acts for a tenant. Statements join this, to save a round trip.
create view pulses as
select id, stamp, clock_timestamp() as now, is_durable and not is_restored as is_trusted from tenants, trust;

create table members (
    tenant_id uuid not null references tenants,
    id uuid not null,
    email text not null,
    roles text[] not null,
    groups text[] not null,
    password_hash text,
    epoch int not null default 0,
    removed_at timestamptz,
    primary key (tenant_id, id)
);
create unique index members_by_email on members (email, tenant_id) where removed_at is null;

create table agents (
    tenant_id uuid not null references tenants,
    id uuid not null,
    name text not null,
    scope text not null,
    rights text not null,
    paused boolean not null default false,
    revoked_at timestamptz,
    primary key (tenant_id, id)
);

create table agent_keys (
    hash bytea primary key,
    tenant_id uuid not null,
    agent_id uuid not null,
    created_at timestamptz not null default now(),
    -- Set when the key is rotated out.
    expires_at timestamptz,
    last_used_at timestamptz
);
create index agent_keys_by_agent on agent_keys (tenant_id, agent_id);

create table connections (
    tenant_id uuid not null references tenants,
    id uuid not null,
    name text not null,
    version int not null,
    settings text not null,
    removed_at timestamptz,
    primary key (tenant_id, id)
);

-- Encrypted under a key that is kept outside the database.
create table secrets (
    tenant_id uuid not null references tenants,
    owner_id uuid not null,
    sealed bytea not null,
    primary key (tenant_id, owner_id)
);

create table policies (
    tenant_id uuid not null references tenants,
    version int not null,
    source text not null,
    author text not null,
    created_at timestamptz not null default now(),
    primary key (tenant_id, version)
);

create table quotas (
    tenant_id uuid not null,
    name text not null,
    usage text not null,
    primary key (tenant_id, name)
) with (fillfactor = 30);

create table targets (
    tenant_id uuid not null,
    -- The hash of the target's id, which may name a customer.
    key bytea not null,
    revision text,
    primary key (tenant_id, key)
);

create table proposals (
    tenant_id uuid not null,
    id uuid not null,
    kind text not null,
    agent_id uuid not null,
    connection_id uuid not null,
    connection_version int not null,
    digest bytea not null,
    payload_sha256 bytea not null,
    target_key bytea,
    created_at timestamptz not null,
    expires_at timestamptz not null,
    origin text not null,
    predecessor_id uuid,
    editors uuid[] not null,
    fingerprint bytea not null,
    idempotency_hash bytea,
    -- Of the request as it arrived, where it had a key.
    request_hash bytea,
    primary key (tenant_id, id)
);
create unique index proposals_by_idempotency on proposals (idempotency_hash) where idempotency_hash is not null;

-- What customers and agents wrote lives in contents, chunks and event_words, so that it can be erased.
create table contents (
    tenant_id uuid not null,
    id uuid not null,
    envelope bytea not null,
    target_id text,
    target_revision text,
    requester text,
    title text not null,
    subtitle text not null,
    warning_count int not null,
    is_unsure boolean not null,
    notes text not null,
    primary key (tenant_id, id)
);

-- Payloads and uploads, in pieces, so that no buffer has to grow to the size of a large mail.
create table chunks (
    tenant_id uuid not null,
    owner_id uuid not null,
    position int not null,
    bytes bytea not null,
    primary key (tenant_id, owner_id, position)
) with (toast_tuple_target = 8160);
alter table chunks alter bytes set storage external;

create table states (
    tenant_id uuid not null,
    id uuid not null,
    agent_id uuid not null,
    connection_id uuid not null,
    expires_at timestamptz not null,
    status text not null,
    reason_code text,
    -- The event whose words hold the reason's message and the result.
    event_id uuid,
    due_at timestamptz,
    claims int not null,
    superseded_by uuid,
    needs_checking boolean not null,
    assignee_id uuid,
    wanted_groups text[] not null,
    barred uuid[] not null,
    approvals_given int not null,
    approvals_needed int not null,
    claim_id uuid not null,
    primary key (tenant_id, id)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000);
create index states_pending on states (tenant_id, expires_at, id) where status = 'pending';
create index states_expiring on states (expires_at) where status in ('pending', 'approved');
create index states_due on states (tenant_id, connection_id, due_at) where due_at is not null;
create index states_handed on states (assignee_id, expires_at) where assignee_id is not null;
create index states_to_check on states (tenant_id, id) where needs_checking;
create index states_by_status on states (status, tenant_id, id);

create table approvals (
    tenant_id uuid not null,
    proposal_id uuid not null,
    -- The grant that it was made under; null when the policy decided.
    member_id uuid,
    digest bytea not null,
    at timestamptz not null,
    has_passkey boolean not null,
    mac bytea not null
);
create unique index approvals_by_proposal on approvals (tenant_id, proposal_id, member_id) nulls not distinct;
create index approvals_by_member on approvals (member_id, at);

create table attempts (
    tenant_id uuid not null,
    proposal_id uuid not null,
    -- The claim that began it. A replay under the same idempotency key continues the same attempt.
    number int not null,
    -- For mail, also its Date line.
    started_at timestamptz not null,
    lease_until timestamptz not null,
    outcome text check (outcome in ('done', 'not_done', 'uncertain')),
    event_id uuid,
    primary key (tenant_id, proposal_id, number)
) with (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 10000);
create unique index attempts_at_most_once on attempts (tenant_id, proposal_id) where outcome is distinct from 'not_done';
create index attempts_running on attempts (lease_until) where outcome is null;

create table events (
    tenant_id uuid not null,
    id uuid not null,
    proposal_id uuid,
    type text not null,
    actor text not null,
    -- JSON, kept as text because the MAC and the chain cover these very bytes.
    body text not null,
    mac bytea not null,
    primary key (tenant_id, id)
);
create index events_by_proposal on events (proposal_id);

-- One row for each transaction whose events are not sealed yet.
create table unsealed (
    tenant_id uuid not null,
    id uuid not null,
    event_ids uuid[] not null,
    primary key (tenant_id, id)
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

create table event_words (
    tenant_id uuid not null,
    event_id uuid not null,
    words text,
    result text,
    primary key (tenant_id, event_id)
);

-- A term is a hash of the tenant and a word.
create table search_terms (
    term bigint not null,
    proposal_id uuid not null,
    primary key (term, proposal_id)
);

create table correspondents (
    term bigint primary key,
    mails int not null
) with (fillfactor = 70);

create table sessions (
    hash bytea primary key,
    -- The one in use. None while a sign-in is under way.
    tenant_id uuid,
    data text not null,
    expires_at timestamptz not null
);

create table sign_in_failures (
    hash bytea primary key,
    failures int not null,
    until timestamptz not null
);

create unlogged table presence (
    tenant_id uuid not null,
    member_id uuid not null,
    proposal_id uuid not null,
    until timestamptz not null,
    primary key (tenant_id, member_id)
);

create function refuse_change() returns trigger language plpgsql as $$
begin
    raise exception '% on % is not allowed', tg_op, tg_table_name;
end
$$;

create trigger insert_only before update or delete on proposals execute function refuse_change();
create trigger insert_only before update or delete on events execute function refuse_change();
create trigger never_edited before update on contents execute function refuse_change();
create trigger never_edited before update on chunks execute function refuse_change();
