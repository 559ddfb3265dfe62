-- The bytes are in chunks.
create table uploads (
    tenant_id uuid not null,
    id uuid not null,
    agent_id uuid not null,
    size bigint not null,
    is_complete boolean not null default false,
    expires_at timestamptz not null,
    primary key (tenant_id, id)
);
create index uploads_expiring on uploads (expires_at);

create table webhooks (
    tenant_id uuid not null references tenants,
    id uuid not null,
    url text not null,
    is_disabled boolean not null default false,
    primary key (tenant_id, id)
);

-- The outbox, and afterwards the delivery log.
create table deliveries (
    tenant_id uuid not null,
    webhook_id uuid not null,
    id uuid not null,
    body text not null,
    due_at timestamptz,
    tries int not null default 0,
    is_delivered boolean not null default false,
    last_answer text,
    primary key (tenant_id, webhook_id, id)
);
create index deliveries_due on deliveries (tenant_id, webhook_id, due_at) where due_at is not null;

-- How far each tenant's reviewers have been told about waiting work.
create table notice_marks (
    tenant_id uuid primary key references tenants,
    next_at timestamptz not null default now(),
    told_until timestamptz not null default '-infinity',
    reminded_until timestamptz not null default '-infinity',
    -- Why the latest digest did not arrive.
    problem text
);
