use countersign_domain::{
    counted,
    operation::records::{Before, Delete, Restoration, Restore, Row, Rows, Table, Update},
};
use leptos::prelude::*;
use serde_json::Value;

use super::Preview;
use crate::components::{Tone, banner, fact, headings, table, text, values};

fn cell(value: Option<&String>) -> AnyView {
    values::value(&value.map_or(Value::Null, |text| text.as_str().into()))
}

fn triggers<'a>(mut tables: impl Iterator<Item = &'a Table>) -> Option<AnyView> {
    let table = tables.find(|table| table.has_triggers)?;
    Some(
        view! { <p class="part quiet">{format!("{} has triggers. What they do is not shown here.", table.name)}</p> }
            .into_any(),
    )
}

fn grid(title: String, of: &Table, rows: &[Row]) -> AnyView {
    let (names, row) = (of.columns.iter().map(|column| column.name.clone()).collect(), |row: &Row| {
        row.iter().map(Option::as_ref).map(cell).collect()
    });
    view! { <h3 class="part">{title.clone()}</h3><div class="rows">{table(title, names, rows.iter().map(row).collect())}</div> }.into_any()
}

pub fn update(asked: &Update, before: &Before) -> Preview {
    let new_value = |position| {
        before
            .new_values
            .iter()
            .find(|(at, value)| *at == position && *value != before.row[position])
            .map(|(_, value)| value)
    };
    let mut positions: Vec<_> = (0..before.row.len()).collect();
    positions.sort_by_key(|&position| new_value(position).is_none());
    let line = |position: usize| {
        let (name, old) = (before.table.columns[position].name.clone(), cell(before.row[position].as_ref()));
        match new_value(position) {
            Some(new) => vec![
                view! { <b>{name}</b> }.into_any(),
                view! { <del>{old}</del> }.into_any(),
                view! { <ins>{cell(new.as_ref())}</ins> }.into_any(),
            ],
            None => vec![name.into_any(), old, view! { <span class="quiet">"unchanged"</span> }.into_any()],
        }
    };
    let columns = table("The row", headings(&["Column", "Now", "After"]), positions.into_iter().map(line).collect());
    let facts =
        vec![fact("Table", text::plain(&before.table.name)), fact("Row", values::value(&asked.key.clone().into()))];
    (facts, view! { <div class="rows">{columns}</div>{triggers([&before.table].into_iter())} }.into_any())
}

pub fn deletion(asked: &Delete, groups: &[Rows]) -> Preview {
    let title = |group: &Rows| {
        let (count, name) = (group.rows.len(), &group.table.name);
        match (&group.parent, group.is_kept) {
            (None, _) => format!("To be deleted: {} of {name}", counted(count, "row")),
            (_, false) => format!("Deleted with them: {} of {name}", counted(count, "dependent row")),
            (_, true) => format!("Kept, but losing their reference: {} of {name}", counted(count, "row")),
        }
    };
    let totals = groups.iter().map(|group| view! { <p>{title(group)}</p> }).collect_view();
    let facts = vec![fact("Where", values::value(&asked.condition.clone().into())), fact("In all", totals)];
    let grids = groups.iter().map(|group| grid(title(group), &group.table, &group.rows)).collect_view();
    (facts, view! { {grids}{triggers(groups.iter().map(|group| &group.table))} }.into_any())
}

pub fn restoration(asked: &Restore, restoration: &Restoration) -> Preview {
    let barred: usize = restoration.conflicts.iter().map(|conflict| conflict.deleted.len()).sum();
    let warning = (barred > 0).then(|| {
        let words = "Their keys, or their parents' keys, are in use again. What is there now stays as it is.";
        view! { <div class="part">{banner(Tone::Caution, format!("{} will not be put back.", counted(barred, "row")), words)}</div> }
    });
    let conflicts = restoration.conflicts.iter().map(|conflict| {
        let present = (!conflict.present.is_empty()).then(|| grid(format!("In their place in {} now", conflict.table.name), &conflict.table, &conflict.present));
        view! { {grid(format!("Not put back into {}", conflict.table.name), &conflict.table, &conflict.deleted)}{present} }
    });
    let missing = restoration.missing.iter().map(|group| {
        grid(
            format!("To be put back: {} of {}", counted(group.rows.len(), "row"), group.table.name),
            &group.table,
            &group.rows,
        )
    });
    let facts = vec![fact("Undoes", view! { <a href=format!("/proposals/{}", asked.deletion)>"This deletion"</a> })];
    let triggers = triggers(restoration.missing.iter().map(|group| &group.table));
    (facts, view! { {warning}{conflicts.collect_view()}{missing.collect_view()}{triggers} }.into_any())
}
