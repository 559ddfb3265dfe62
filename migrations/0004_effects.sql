-- What a connector wrote down before its point of no return, by which the target can be asked later.
alter table attempts add evidence text;

-- The latest proposal to be claimed against each revision of a target, where actions change their targets.
create table reservations (
    tenant_id uuid not null,
    key bytea not null,
    proposal_id uuid not null,
    primary key (tenant_id, key)
);
