//! Puts back what a deletion took, leaving alone whatever has taken its place.

use std::collections::HashSet;

use countersign_domain::{
    operation::records::{self, Conflict, Restoration, Row, Rows},
    service::Service,
};
use serde_json::{Value, json};

use super::{
    Db, Trouble,
    catalogue::{self, Condition, quoted},
};

const FIELD: &str = "arguments.deletion";

/// The rows that now have the keys of these.
async fn in_their_place(db: &mut Db, service: &Service, group: &Rows) -> Result<Vec<Row>, Trouble> {
    let (table, key) = (&group.table, group.table.key());
    if catalogue::table_named(db, service, &table.name, FIELD).await?.columns != table.columns {
        return Err(Trouble::Refused(
            FIELD,
            format!("The columns of {} have changed since, so its rows have to be put back by hand.", table.name),
        ));
    }
    let types: Vec<_> = key.iter().map(|&at| table.columns[at].base_type.as_str()).collect();
    let keys: Vec<_> = group.rows.iter().map(|row| records::pick(row, &key)).collect();
    let condition =
        Condition::among(table, &key, table.columns.iter().any(|column| column.is_key).then_some(&types), &keys);
    Ok(catalogue::select(db, table, &condition, false).await?.into_iter().map(|(row, _)| row).collect())
}

pub async fn read(db: &mut Db, service: &Service, deleted: Vec<Rows>) -> Result<Restoration, Trouble> {
    let (mut missing, mut conflicts) = (Vec::new(), Vec::<Conflict>::new());
    for mut group in deleted {
        let present = if group.is_kept { Vec::new() } else { in_their_place(db, service, &group).await? };
        let key = group.table.key();
        let taken: HashSet<_> = present.iter().map(|row| records::pick(row, &key)).collect();
        // A row whose parent stays out would attach itself to whatever has the parent's key now.
        let parent = group.parent.take();
        let orphaning: HashSet<_> = parent
            .iter()
            .flat_map(|parent| {
                conflicts[parent.group].deleted.iter().map(|row| records::pick(row, &parent.parent_columns))
            })
            .collect();
        let is_barred = |row: &Row| {
            taken.contains(&records::pick(row, &key))
                || parent.as_ref().is_some_and(|parent| orphaning.contains(&records::pick(row, &parent.columns)))
        };
        let (barred, rows): (Vec<_>, Vec<_>) = group.rows.into_iter().filter(|_| !group.is_kept).partition(is_barred);
        conflicts.push(Conflict { table: group.table.clone(), deleted: barred, present });
        missing.extend((!rows.is_empty()).then_some(Rows { rows, ..group }));
    }
    conflicts.retain(|conflict| !conflict.deleted.is_empty());
    if missing.is_empty() {
        Err(Trouble::Refused(
            FIELD,
            "Every one of these keys is in use again, so there is nothing to put back.".to_owned(),
        ))
    } else {
        Ok(Restoration { missing, conflicts })
    }
}

/// One statement writes every table, so that foreign keys are checked only once all the rows are back.
pub async fn write(db: &mut Db, service: &Service, restoration: &Restoration) -> Result<Value, Trouble> {
    let (mut inserts, mut lists) = (Vec::new(), Vec::new());
    for (number, group) in restoration.missing.iter().enumerate() {
        super::unchanged(in_their_place(db, service, group).await, &Vec::new(), "The rows with these keys")?;
        let (table, width) = (&group.table, group.table.columns.len());
        let stored = table.columns.iter().enumerate().filter(|(_, column)| !column.is_generated);
        let (names, values): (Vec<_>, Vec<_>) =
            stored.map(|(at, column)| (quoted(&column.name), format!("v{at}::{}", column.base_type))).unzip();
        let (names, values, source) = (names.join(", "), values.join(", "), catalogue::unnest(width, lists.len()));
        inserts.push(format!(
            "put{number} as (insert into {} ({names}) overriding system value select {values} from {source})",
            table.sql
        ));
        lists.extend(catalogue::transposed(&group.rows, width));
    }
    // A missing row cannot be locked, so another writer may take its key between the check and here.
    catalogue::run(db, format!("with {} select 1", inserts.join(", ")), &lists).await.map_err(|error| {
        match error.as_database_error().filter(|fault| fault.is_unique_violation()) {
            Some(fault) => Trouble::Changed(format!("Another row is in the way: {}.", fault.message())),
            None => error.into(),
        }
    })?;
    Ok(json!({"rows_put_back": records::count(&restoration.missing)}))
}
