//! Changing, deleting and putting back rows. A value is kept as PostgreSQL's own text, so that no digit is lost.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::input::{Faults, Object};

/// For one deletion, with its dependants.
pub const MOST_ROWS: usize = 25_000;

pub type Row = Vec<Option<String>>;
pub type Values = Map<String, Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub table: String,
    pub key: Values,
    pub set: Values,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delete {
    pub table: String,
    #[serde(rename = "where")]
    pub condition: Values,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restore {
    /// The proposal that deleted the rows.
    pub deletion: Uuid,
}

/// A table as the catalogue describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// As the allow-list has it.
    pub name: String,
    /// With its schema, where the allow-list has it that way too.
    pub second_name: Option<String>,
    /// Qualified and quoted.
    pub sql: String,
    pub columns: Vec<Column>,
    pub has_triggers: bool,
}

impl Table {
    pub fn names(&self) -> impl Iterator<Item = String> {
        [self.name.clone()].into_iter().chain(self.second_name.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Without a length or precision, so that a cast to it cuts nothing off.
    pub base_type: String,
    pub full_type: String,
    pub is_key: bool,
    pub is_generated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Before {
    pub table: Table,
    pub row: Row,
    /// Each column that is set, by position, and what it will hold.
    pub new_values: Vec<(usize, Option<String>)>,
}

/// Rows of one table that a deletion reaches in one way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub table: Table,
    pub rows: Vec<Row>,
    pub parent: Option<Parent>,
    /// They stay, and lose their reference.
    pub is_kept: bool,
}

/// The foreign key by which rows depend on an earlier group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parent {
    pub group: usize,
    pub columns: Vec<usize>,
    pub parent_columns: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Restoration {
    /// What will be put back.
    pub missing: Vec<Rows>,
    pub conflicts: Vec<Conflict>,
}

/// Deleted rows that will not be put back, because their key is in use again or their parent's is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conflict {
    pub table: Table,
    pub deleted: Vec<Row>,
    pub present: Vec<Row>,
}

pub fn count(groups: &[Rows]) -> usize {
    groups.iter().map(|group| group.rows.len()).sum()
}

/// Leaves out the rows that a deletion changes and keeps.
pub fn count_lost(groups: &[Rows]) -> usize {
    groups.iter().filter(|group| !group.is_kept).map(|group| group.rows.len()).sum()
}

pub fn pick(row: &Row, positions: &[usize]) -> Row {
    positions.iter().map(|&position| row.get(position).cloned().flatten()).collect()
}

impl Table {
    /// The positions of the primary key, or without one, of every column.
    pub fn key(&self) -> Vec<usize> {
        let has_key = self.columns.iter().any(|column| column.is_key);
        (0..self.columns.len()).filter(|&at| !has_key || self.columns[at].is_key).collect()
    }
}

fn read_table(object: &mut Object, faults: &mut Faults) -> Option<String> {
    object.require("table", "Name the table.", faults)?.line(200, faults)
}

/// An empty string or a null is a value here.
fn read_values(object: &mut Object, key: &'static str, faults: &mut Faults) -> Option<Values> {
    let values =
        object.take_exact(key).and_then(|field| field.json().as_object().cloned()).filter(|values| !values.is_empty());
    faults.keep(
        &object.path_of(key),
        values.ok_or_else(|| "Give valid JSON with at least one column and its value, as in {\"id\": 7}.".to_owned()),
    )
}

impl Update {
    pub(super) fn read(object: &mut Object, faults: &mut Faults) -> Option<Self> {
        let (table, key, set) =
            (read_table(object, faults), read_values(object, "key", faults), read_values(object, "set", faults));
        Some(Self { table: table?, key: key?, set: set? })
    }
}

impl Delete {
    pub(super) fn read(object: &mut Object, faults: &mut Faults) -> Option<Self> {
        let (table, condition) = (read_table(object, faults), read_values(object, "where", faults));
        Some(Self { table: table?, condition: condition? })
    }
}

impl Restore {
    pub(super) fn read(object: &mut Object, faults: &mut Faults) -> Option<Self> {
        let id = object
            .require("deletion", "Give the id of the proposal that deleted the rows.", faults)?
            .line(100, faults)?;
        Some(Self { deletion: id.parse().unwrap_or_default() })
    }
}
