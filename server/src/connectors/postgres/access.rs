use countersign_domain::{
    operation::access::{Access, Grants},
    service::Service,
};
use serde_json::{Value, json};

use super::{
    Db, Trouble,
    catalogue::{self, quoted},
    unchanged,
};

const FIELD: &str = "arguments.resource";

async fn held(db: &mut Db, service: &Service, asked: &Access) -> Result<Grants, Trouble> {
    let no_role = |field, name| Trouble::Refused(field, format!("The database has no role named {name}."));
    let principal =
        catalogue::role(db, &asked.principal).await?.ok_or_else(|| no_role("arguments.principal", &asked.principal))?;
    if asked.is_membership() {
        service.check_allows(&asked.resource).map_err(|fix| Trouble::Refused(FIELD, fix))?;
        let role = catalogue::role(db, &asked.resource).await?.ok_or_else(|| no_role(FIELD, &asked.resource))?;
        let held =
            sqlx::query_scalar("select 'member' from pg_auth_members where roleid = $1::oid and member = $2::oid")
                .bind(role)
                .bind(principal);
        let held = held.fetch_all(db).await?.into_iter().collect();
        return Ok(Grants { resource: asked.resource.clone(), sql: quoted(&asked.resource), owner: None, held });
    }
    let table = catalogue::table_named(db, service, &asked.resource, FIELD).await?;
    let found = sqlx::query_as(
        "select pg_get_userbyid(relowner)::text,
             array(select lower(privilege_type) from aclexplode(coalesce(relacl, acldefault('r', relowner))) where grantee = $2::oid)
         from pg_class where oid = $1::regclass",
    );
    let (owner, held): (String, Vec<String>) = found.bind(&table.sql).bind(principal).fetch_one(db).await?;
    Ok(Grants { resource: table.name, sql: table.sql, owner: Some(owner), held: held.into_iter().collect() })
}

pub async fn read(db: &mut Db, service: &Service, asked: &Access) -> Result<Grants, Trouble> {
    let grants = Some(held(db, service, asked).await?).filter(|grants| asked.applied_to(&grants.held) != grants.held);
    grants.ok_or_else(|| Trouble::Refused("arguments.grant", "The role's own grants are like this already.".to_owned()))
}

pub async fn write(db: &mut Db, service: &Service, asked: &Access, before: &Grants) -> Result<Value, Trouble> {
    // Grants have no row to lock. This keeps out other proposals, and the second reading catches anyone else.
    sqlx::query("select pg_advisory_xact_lock(hashtext('countersign access'))").execute(&mut *db).await?;
    unchanged(held(db, service, asked).await, before, "The grants")?;
    for (verb, privileges, direction) in [("grant", &asked.grant, "to"), ("revoke", &asked.revoke, "from")] {
        // Each privilege is one of a fixed list of words.
        let named = privileges.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let what = if asked.is_membership() { before.sql.clone() } else { format!("{named} on table {}", before.sql) };
        if !privileges.is_empty() {
            catalogue::run(db, format!("{verb} {what} {direction} {}", quoted(&asked.principal)), &[]).await?;
        }
    }
    // PostgreSQL only warns when it cannot grant or revoke all that was asked.
    let after = held(db, service, asked).await?.held;
    if after != asked.applied_to(&before.held) {
        return Err(Trouble::Forbidden(
            "The connection's own role may not make all of this change, so none was made.".to_owned(),
        ));
    }
    Ok(json!({"grants_before": before.held, "grants_after": after}))
}
