-- A run of the chain: its events in order, the chain's hash after each, and the signature of its last hash.
create table seals (
    tenant_id uuid not null,
    last_seq bigint not null,
    event_ids uuid[] not null,
    hashes bytea not null,
    at timestamptz not null,
    signature bytea not null,
    primary key (tenant_id, last_seq)
);
alter table seals alter event_ids set storage external, alter hashes set storage external;

-- What the sealer has counted, so that Insights reads a few rows however many proposals there are.
create table tallies (
    tenant_id uuid not null,
    day date not null,
    measure text not null,
    key text not null,
    count bigint not null,
    primary key (tenant_id, day, measure, key)
) with (fillfactor = 50);
