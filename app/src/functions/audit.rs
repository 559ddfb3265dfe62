//! Downloads. Each is recorded in the trail, so each is a POST.

use axum::{
    body::Body,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use countersign_server::{Error, event::Event};
use futures_util::{StreamExt, stream};
use leptos::prelude::*;
use uuid::Uuid;

use super::viewer;
use crate::{
    failure::Failure,
    pages::audit::{Search, details},
    reply::{Browser, Reply},
};

const JSON_LINES: &str = "application/jsonl";
/// The mark at the start tells a spreadsheet that this is UTF-8.
const CSV_START: &str = "\u{feff}time,event,actor,proposal,digest,details,id\r\n";
const CSV_PAGE: usize = 2000;

fn download(name: String, content_type: &str, body: Body) -> Reply {
    Reply(
        (
            [
                (CONTENT_TYPE, content_type.to_owned()),
                (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"")),
            ],
            body,
        )
            .into_response(),
    )
}

#[server(prefix = "/fn", endpoint = "export-trail", output = Browser)]
pub async fn export_trail() -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    let (_, lines) = viewer.gateway().export(&viewer.member.auditor()?).await?;
    Ok(download("audit.jsonl".to_owned(), JSON_LINES, Body::from_stream(lines)))
}

#[server(prefix = "/fn", endpoint = "export-bundle", output = Browser)]
pub async fn export_bundle(id: Uuid) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    Ok(download(
        format!("evidence-{id}.jsonl"),
        JSON_LINES,
        viewer.gateway().bundle(&viewer.member.auditor()?, id).await?.into(),
    ))
}

#[server(prefix = "/fn", endpoint = "export-csv", output = Browser)]
pub async fn export_csv(search: String) -> Result<Reply, Failure> {
    let (viewer, filter) =
        (viewer().await?, serde_urlencoded::from_str::<Search>(&search).unwrap_or_default().filter());
    let (gateway, auditor) = (viewer.gateway().clone(), viewer.member.auditor()?);
    gateway.record_export(&auditor, "csv").await?;
    let rows = stream::try_unfold(Some(Uuid::max()), move |before| {
        let (gateway, auditor, filter) = (gateway.clone(), auditor.clone(), filter.clone());
        async move {
            let Some(before) = before else { return Ok::<_, Error>(None) };
            let page = gateway.audit_page(&auditor, &filter, Some(before), CSV_PAGE).await?;
            Ok(Some((csv_rows(page.events).map_err(Error::internal)?, page.next)))
        }
    });
    Ok(download(
        "audit.csv".to_owned(),
        "text/csv; charset=utf-8",
        Body::from_stream(stream::iter([Ok(CSV_START.into())]).chain(rows)),
    ))
}

fn csv_rows(events: Vec<Result<Event, Uuid>>) -> std::io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .terminator(csv::Terminator::CRLF)
        .from_writer(Vec::new());
    for event in events {
        let cells = match event {
            Ok(event) => {
                let proposal = event.proposal.map(|id| id.to_string()).unwrap_or_default();
                [
                    event.at.to_rfc3339(),
                    event.kind.clone(),
                    event.actor.clone(),
                    proposal,
                    event.digest.clone().unwrap_or_default(),
                    details(&event),
                    event.id.to_string(),
                ]
            }
            Err(id) => ["", "forged or edited", "", "", "", "", &id.to_string()].map(String::from),
        };
        writer.write_record(cells.map(as_text))?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Keeps a spreadsheet from taking a cell for a formula, wherever it splits the line.
fn as_text(cell: String) -> String {
    let defused = |part: &str| {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    cell.split_inclusive([',', ';', '\t', '\n', '\r']).map(defused).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_cell_begins_a_formula_with_commas_or_semicolons_as_the_separator() {
        assert_eq!(super::as_text("=1+1;@SUM(A1), -2; a=b".to_owned()), "'=1+1;'@SUM(A1),' -2; a=b");
    }
}
