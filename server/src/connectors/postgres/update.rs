use countersign_domain::{
    digest::Digest,
    operation::records::{Before, Column, Row, Update},
    service::Service,
};
use serde_json::{Map, Value, json};
use sqlx::AssertSqlSafe;

use super::{
    Db, Trouble,
    catalogue::{self, Condition, quoted},
    unchanged,
};
use crate::to_json;

const FIELD: &str = "arguments.set";

async fn find(db: &mut Db, service: &Service, asked: &Update, lock: bool) -> Result<Before, Trouble> {
    let table = catalogue::table_named(db, service, &asked.table, "arguments.table").await?;
    let mut rows = catalogue::select(db, &table, &Condition::of(&table, &asked.key, "arguments.key")?, lock).await?;
    match (rows.pop(), rows.len()) {
        (Some((row, _)), 0) => Ok(Before { table, row, new_values: Vec::new() }),
        (found, _) => Err(Trouble::Refused(
            "arguments.key",
            format!("The key must match one row, and it matches {}.", if found.is_some() { "several" } else { "none" }),
        )),
    }
}

pub async fn read(db: &mut Db, service: &Service, asked: &Update) -> Result<Before, Trouble> {
    let mut before = find(db, service, asked, false).await?;
    let references = catalogue::references_to(db, &before.table).await?;
    for (name, value) in &asked.set {
        let position = catalogue::position(&before.table, name, FIELD)?;
        let spreads = references
            .iter()
            .any(|reference| !["a", "r"].contains(&&*reference.on_update) && reference.parent_columns.contains(name));
        if spreads || before.table.columns[position].is_generated {
            return Err(Trouble::Refused(
                FIELD,
                format!("{name} is generated, or other rows would change with it. Leave it out."),
            ));
        }
        if value.is_null() && !before.table.has_triggers && catalogue::is_required(db, &before.table, name).await? {
            return Err(Trouble::Refused(FIELD, format!("{name} cannot be null.")));
        }
        before.new_values.push((position, as_stored(db, &before.table.columns[position], value).await?));
    }
    if before.new_values.iter().all(|(position, value)| before.row[*position] == *value) {
        return Err(Trouble::Refused(FIELD, "The row holds these values already.".to_owned()));
    }
    Ok(before)
}

/// The value as the column will hold it. One that the column would cut or round is refused.
async fn as_stored(db: &mut Db, column: &Column, value: &Value) -> Result<Option<String>, Trouble> {
    let Column { name, base_type, full_type, .. } = column;
    // A domain hides its precision, so the value is compared with what the type under it would hold.
    let underlying = sqlx::query_scalar(
        "with recursive under (oid, depth) as (select $1::regtype::oid, 0
             union all select typbasetype, depth + 1 from pg_type join under using (oid) where typtype = 'd')
         select format_type(oid, -1) from under order by depth desc limit 1",
    );
    let underlying: String = underlying.bind(base_type).fetch_one(&mut *db).await?;
    let fits = match underlying.as_str() {
        "money" => format!("$1::text::{full_type}::numeric is not distinct from $1::text::numeric"),
        "real" | "double precision" => {
            format!("$1::text::{full_type}::text::numeric is not distinct from $1::text::numeric")
        }
        "json" | "xml" => "true".to_owned(),
        _ if underlying == *full_type => "true".to_owned(),
        _ => format!("$1::text::{full_type}::{underlying} is not distinct from $1::text::{underlying}"),
    };
    let cast = sqlx::query_as(AssertSqlSafe(format!("select $1::text::{full_type}::text, {fits}"))).bind(
        if value.is_array() && underlying.ends_with("[]") { Some(as_array(value)) } else { catalogue::as_text(value) },
    );
    let (stored, fits) = cast.fetch_one(db).await.map_err(|error| match error.into() {
        Trouble::Refused(_, why) => Trouble::Refused(FIELD, format!("{name} is {full_type}. {why}")),
        other => other,
    })?;
    if fits {
        Ok(stored)
    } else {
        Err(Trouble::Refused(FIELD, format!("{name} is {full_type}, which would cut or round this value.")))
    }
}

/// JSON as PostgreSQL writes an array.
fn as_array(value: &Value) -> String {
    match (value, catalogue::as_text(value)) {
        (Value::Array(items), _) => format!("{{{}}}", items.iter().map(as_array).collect::<Vec<_>>().join(",")),
        (_, Some(text)) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        (_, None) => "NULL".to_owned(),
    }
}

pub async fn write(db: &mut Db, service: &Service, asked: &Update, before: &Before) -> Result<Value, Trouble> {
    let (table, now) = (&before.table, find(db, service, asked, true).await);
    unchanged(now.map(|now| Before { new_values: before.new_values.clone(), ..now }), before, "The row")?;
    let Condition { sql: condition, mut lists } = Condition::of(table, &asked.key, "arguments.key")?;
    lists.push(before.new_values.iter().map(|(_, value)| value.clone()).collect());
    let assign = |(at, (position, _)): (usize, &(usize, _))| {
        let column = &table.columns[*position];
        format!("{} = (${}::text[])[{}]::{}", quoted(&column.name), lists.len(), at + 1, column.base_type)
    };
    let assignments = before.new_values.iter().enumerate().map(assign).collect::<Vec<_>>().join(", ");
    let sql =
        format!("update {} set {assignments} where {condition} returning {}", table.sql, catalogue::all_as_text(table));
    let written: Vec<Row> =
        lists.iter().fold(sqlx::query_scalar(AssertSqlSafe(sql)), |query, list| query.bind(list)).fetch_all(db).await?;
    let [after] = written.as_slice() else {
        return Err(Trouble::Changed("The key no longer matches exactly one row.".to_owned()));
    };
    // The agent gets the columns that it set, and no others.
    let values: Map<_, _> = before
        .new_values
        .iter()
        .map(|&(position, _)| (table.columns[position].name.clone(), json!(after[position])))
        .collect();
    Ok(
        json!({"revision_before": Digest::of(to_json(&before.row)), "revision_after": Digest::of(to_json(after)), "values": values}),
    )
}
