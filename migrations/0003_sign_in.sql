-- Links and ceremonies that can be used once.
create table tokens (
    hash bytea primary key,
    -- A newer token with the same subject replaces this one.
    subject uuid not null unique,
    meaning text not null,
    expires_at timestamptz not null
);

-- A passkey belongs to one membership, as a password does.
create table passkeys (
    credential_id bytea primary key,
    tenant_id uuid not null references tenants,
    member_id uuid not null,
    name text not null,
    credential text not null,
    created_at timestamptz not null default now()
);
create index passkeys_by_member on passkeys (tenant_id, member_id);
