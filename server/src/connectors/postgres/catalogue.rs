//! Looks names up, and reads rows as text.

use countersign_domain::{
    email::LARGEST_MAIL,
    operation::records::{Column, MOST_ROWS, Row, Table, Values},
    service::Service,
};
use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::AssertSqlSafe;

use super::{Db, Trouble};

pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A role's id, as text.
pub async fn role(db: &mut Db, name: &str) -> Result<Option<String>, Trouble> {
    Ok(sqlx::query_scalar("select oid::text from pg_roles where rolname::text = $1")
        .bind(name)
        .fetch_optional(db)
        .await?)
}

/// A table that does not exist gets the same answer as one that is not allowed.
pub async fn table_named(db: &mut Db, service: &Service, name: &str, field: &'static str) -> Result<Table, Trouble> {
    let found = sqlx::query_scalar(
        "select format('%I.%I', nspname, relname) from pg_class c join pg_namespace n on n.oid = relnamespace
         where relkind in ('r', 'p') and ((relname::text = $1 and pg_table_is_visible(c.oid)) or nspname || '.' || relname = $1)",
    );
    let sql: Option<String> = found.bind(name).fetch_optional(&mut *db).await?;
    let missing = || {
        if service.check_allows(name).is_ok() {
            format!("The database has no table named {name}.")
        } else {
            service.refusal(name)
        }
    };
    let table = match sql {
        Some(sql) => table_at(db, service, sql).await?,
        None => None,
    };
    table.ok_or_else(|| Trouble::Refused(field, missing()))
}

/// `None` if the table is not allowed.
pub async fn table_at(db: &mut Db, service: &Service, sql: String) -> Result<Option<Table>, Trouble> {
    let about = sqlx::query_as(
        "select case when pg_table_is_visible(c.oid) then relname::text end, nspname || '.' || relname,
             exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal) or relhasrules
         from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = $1::regclass",
    );
    let (short, full, has_triggers): (Option<String>, String, bool) = about.bind(&sql).fetch_one(&mut *db).await?;
    let mut names = short.into_iter().chain([full]).filter(|name| service.check_allows(name).is_ok());
    let Some(name) = names.next() else {
        return Ok(None);
    };
    let columns = sqlx::query_as(
        "select attname::text, format_type(atttypid, -1), format_type(atttypid, atttypmod), attgenerated <> '',
             exists (select from pg_index where indrelid = attrelid and indisprimary and attnum = any(indkey))
         from pg_attribute where attrelid = $1::regclass and attnum > 0 and not attisdropped order by attnum",
    );
    let column = |(name, base_type, full_type, is_generated, is_key)| Column {
        name,
        base_type,
        full_type,
        is_key,
        is_generated,
    };
    let columns = columns.bind(&sql).fetch_all(db).await?.into_iter().map(column).collect();
    Ok(Some(Table { name, second_name: names.next(), sql, columns, has_triggers }))
}

pub async fn is_required(db: &mut Db, table: &Table, column: &str) -> Result<bool, Trouble> {
    let found =
        sqlx::query_scalar("select attnotnull from pg_attribute where attrelid = $1::regclass and attname = $2");
    Ok(found.bind(&table.sql).bind(column).fetch_one(db).await?)
}

pub fn position(table: &Table, name: &str, field: &'static str) -> Result<usize, Trouble> {
    table.columns.iter().position(|column| column.name == name).ok_or_else(|| {
        let names: Vec<_> = table.columns.iter().map(|column| column.name.as_str()).collect();
        Trouble::Refused(
            field,
            format!(
                "{} has no column {}. It has: {}.",
                table.name,
                countersign_domain::excerpt(name, 80),
                names.join(", ")
            ),
        )
    })
}

pub fn as_text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

/// A foreign key that refers to a table.
#[derive(sqlx::FromRow)]
pub struct Reference {
    pub table: String,
    pub columns: Vec<String>,
    pub parent_columns: Vec<String>,
    /// PostgreSQL's letters: `c` cascades, `n` and `d` reset the reference, `a` and `r` refuse.
    pub on_delete: String,
    pub on_update: String,
}

pub async fn references_to(db: &mut Db, table: &Table) -> Result<Vec<Reference>, Trouble> {
    let found = sqlx::query_as(
        r#"select (select format('%I.%I', nspname, relname) from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = conrelid) as "table",
               array(select attname::text from unnest(conkey) with ordinality k join pg_attribute on (attrelid, attnum) = (conrelid, k) order by ordinality) as columns,
               array(select attname::text from unnest(confkey) with ordinality k join pg_attribute on (attrelid, attnum) = (confrelid, k) order by ordinality) as parent_columns,
               confdeltype::text as on_delete, confupdtype::text as on_update
           from pg_constraint key where contype = 'f' and confrelid = $1::regclass
               and not exists (select from pg_constraint inherited where inherited.oid = key.conparentid and inherited.confrelid = key.confrelid)
           order by 1, conname"#,
    );
    Ok(found.bind(&table.sql).fetch_all(db).await?)
}

/// A condition whose every value is bound, each parameter as an array of text.
#[derive(Default)]
pub struct Condition {
    pub sql: String,
    pub lists: Vec<Row>,
}

impl Condition {
    /// A null matches null, and a list matches any of its items.
    pub fn of(table: &Table, values: &Values, field: &'static str) -> Result<Self, Trouble> {
        let (mut terms, mut lists) = (Vec::new(), Vec::new());
        for (name, value) in values {
            let column = &table.columns[position(table, name, field)?];
            if value.is_null() {
                terms.push(format!("{} is null", quoted(name)));
                continue;
            }
            lists.push(
                value
                    .as_array()
                    .filter(|_| column.base_type != "jsonb")
                    .map_or_else(|| vec![as_text(value)], |items| items.iter().map(as_text).collect()),
            );
            terms.push(format!(
                "{} in (select v::{} from unnest(${}::text[]) v)",
                quoted(name),
                column.base_type,
                lists.len()
            ));
        }
        Ok(Self { sql: terms.join(" and "), lists })
    }

    /// The rows whose `columns` equal one of `keys`. Without `types`, they are compared as text, and null equals null.
    pub fn among(table: &Table, columns: &[usize], types: Option<&[&str]>, keys: &[Row]) -> Self {
        let each = |spell: &dyn Fn(usize) -> String| (0..columns.len()).map(spell).collect::<Vec<_>>().join(", ");
        let (names, source) = (each(&|at| quoted(&table.columns[columns[at]].name)), unnest(columns.len(), 0));
        let sql = match types {
            Some(types) => {
                format!("({names}) in (select {} from {source})", each(&|at| format!("v{at}::{}", types[at])))
            }
            None => format!(
                "array[{}] in (select array[{}] from {source})",
                each(&|at| format!("{}::text", quoted(&table.columns[columns[at]].name))),
                each(&|at| format!("v{at}"))
            ),
        };
        Self { sql, lists: transposed(keys, columns.len()) }
    }
}

/// A row source with the columns `v0`, `v1` and so on, from the parameters after the first `skipped`.
pub fn unnest(width: usize, skipped: usize) -> String {
    let (parameters, names): (Vec<_>, Vec<_>) =
        (0..width).map(|at| (format!("${}::text[]", skipped + at + 1), format!("v{at}"))).unzip();
    format!("unnest({}) given ({})", parameters.join(", "), names.join(", "))
}

pub fn transposed(rows: &[Row], width: usize) -> Vec<Row> {
    (0..width).map(|at| rows.iter().map(|row| row[at].clone()).collect()).collect()
}

pub fn all_as_text(table: &Table) -> String {
    format!(
        "array[{}]",
        table.columns.iter().map(|column| format!("{}::text", quoted(&column.name))).collect::<Vec<_>>().join(", ")
    )
}

pub async fn run(db: &mut Db, sql: String, lists: &[Row]) -> sqlx::Result<u64> {
    Ok(lists
        .iter()
        .fold(sqlx::query(AssertSqlSafe(sql)), |query, list| query.bind(list))
        .execute(db)
        .await?
        .rows_affected())
}

/// The matching rows in a fixed order, each with its physical place, which tells two equal rows apart.
pub async fn select(
    db: &mut Db,
    table: &Table,
    condition: &Condition,
    lock: bool,
) -> Result<Vec<(Row, String)>, Trouble> {
    let lock = if lock { "for update" } else { "" };
    let sql = format!(
        "select {}, tableoid::text || ctid::text from {} where {} limit {} {lock}",
        all_as_text(table),
        table.sql,
        condition.sql,
        MOST_ROWS + 1
    );
    let mut found =
        condition.lists.iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |query, list| query.bind(list)).fetch(db);
    let (mut rows, mut size) = (Vec::<(Row, String)>::new(), 0);
    while let Some(row) = found.try_next().await? {
        size += rows.push_mut(row).0.iter().flatten().map(String::len).sum::<usize>();
        if size > LARGEST_MAIL {
            return Err(Trouble::Refused(
                "arguments",
                "These rows hold more than 25 MB. Take fewer at a time.".to_owned(),
            ));
        }
    }
    // Shorter first puts whole numbers in their natural order.
    rows.sort_by(|(a, _), (b, _)| {
        a.iter()
            .map(|cell| (cell.as_ref().map(String::len), cell))
            .cmp(b.iter().map(|cell| (cell.as_ref().map(String::len), cell)))
    });
    Ok(rows)
}
