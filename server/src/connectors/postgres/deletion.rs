use std::collections::{BTreeMap, HashSet};

use countersign_domain::{
    email::LARGEST_MAIL,
    operation::records::{self, Delete, MOST_ROWS, Parent, Rows},
    service::Service,
};
use serde_json::{Value, json};

use super::{
    Db, Trouble,
    catalogue::{self, Condition, Reference},
    unchanged,
};

const FIELD: &str = "arguments.where";
const MOST_GROUPS: usize = 200;

/// The matching rows, then every row that goes or changes with them. A locked parent can gain no new dependant.
pub async fn read(db: &mut Db, service: &Service, asked: &Delete, lock: bool) -> Result<Vec<Rows>, Trouble> {
    let table = catalogue::table_named(db, service, &asked.table, "arguments.table").await?;
    let found = catalogue::select(db, &table, &Condition::of(&table, &asked.condition, FIELD)?, lock).await?;
    let (rows, mut going): (Vec<_>, HashSet<_>) = found.into_iter().unzip();
    if rows.is_empty() {
        return Err(Trouble::Refused(FIELD, "No row matches.".to_owned()));
    }
    let (mut groups, mut next) = (vec![Rows { table, rows, parent: None, is_kept: false }], 0);
    check_size(&groups)?;
    while next < groups.len() {
        if !groups[next].is_kept {
            for reference in catalogue::references_to(db, &groups[next].table).await? {
                let dependants = dependants(db, service, (next, &groups[next]), &reference, &mut going, lock).await?;
                groups.extend(dependants);
                check_size(&groups)?;
            }
        }
        next += 1;
    }
    Ok(groups)
}

fn check_size(groups: &[Rows]) -> Result<(), Trouble> {
    let bytes: usize = groups.iter().flat_map(|group| &group.rows).flatten().flatten().map(String::len).sum();
    if records::count(groups) > MOST_ROWS || groups.len() > MOST_GROUPS || bytes > LARGEST_MAIL {
        let fix = format!(
            "One deletion takes at most {MOST_ROWS} rows and 25 MB with its dependants, in {MOST_GROUPS} steps. Take fewer at a time."
        );
        return Err(Trouble::Refused(FIELD, fix));
    }
    Ok(())
}

async fn dependants(
    db: &mut Db,
    service: &Service,
    (group, parents): (usize, &Rows),
    reference: &Reference,
    going: &mut HashSet<String>,
    lock: bool,
) -> Result<Option<Rows>, Trouble> {
    let blocks = ["a", "r"].contains(&&*reference.on_delete);
    let Some(table) = catalogue::table_at(db, service, reference.table.clone()).await? else {
        // The database itself refuses where such a key is in the way, so that table need not be read.
        let words = format!(
            "Rows of {} could go or change with these, and this connection does not allow that table.",
            reference.table
        );
        return if blocks { Ok(None) } else { Err(Trouble::Refused("arguments.table", words)) };
    };
    let positions = |table, names: &[String]| {
        names.iter().map(|name| catalogue::position(table, name, FIELD)).collect::<Result<Vec<_>, _>>()
    };
    let parent = Parent {
        group,
        columns: positions(&table, &reference.columns)?,
        parent_columns: positions(&parents.table, &reference.parent_columns)?,
    };
    let types: Vec<_> = parent.parent_columns.iter().map(|&at| parents.table.columns[at].base_type.as_str()).collect();
    let keys: Vec<_> = parents.rows.iter().map(|row| records::pick(row, &parent.parent_columns)).collect();
    let mut found =
        catalogue::select(db, &table, &Condition::among(&table, &parent.columns, Some(&types), &keys), lock && !blocks)
            .await?;
    let is_kept = reference.on_delete != "c";
    found.retain(|(_, place)| if is_kept { !going.contains(place) } else { going.insert(place.clone()) });
    if blocks && !found.is_empty() {
        return Err(Trouble::Refused(
            FIELD,
            format!("Rows of {} still refer to these. Delete or change those first.", table.name),
        ));
    }
    Ok((!found.is_empty()).then(|| Rows {
        table,
        rows: found.into_iter().map(|(row, _)| row).collect(),
        parent: Some(parent),
        is_kept,
    }))
}

pub async fn write(db: &mut Db, service: &Service, asked: &Delete, groups: &Vec<Rows>) -> Result<Value, Trouble> {
    unchanged(read(db, service, asked, true).await, groups, "The rows or their dependants")?;
    let Rows { table, rows, .. } = groups.first().ok_or_else(Trouble::wrong_system)?;
    let condition = Condition::of(table, &asked.condition, FIELD)?;
    if catalogue::run(db, format!("delete from {} where {}", table.sql, condition.sql), &condition.lists).await?
        != rows.len() as u64
    {
        return Err(Trouble::Changed("The matching rows changed after the review.".to_owned()));
    }
    let mut deleted = BTreeMap::new();
    groups
        .iter()
        .filter(|group| !group.is_kept)
        .for_each(|group| *deleted.entry(&group.table.name).or_insert(0) += group.rows.len());
    Ok(json!({"rows_deleted": deleted}))
}
