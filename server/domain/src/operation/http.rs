//! A request to an HTTP API.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    envelope::Effect,
    input::{Faults, Object},
    service::Service,
};

const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub method: String,
    /// Percent-encoded, with its query.
    pub path: String,
    pub body: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub url: String,
    pub current: Option<Resource>,
    /// The API said that there is nothing at this URL.
    pub is_absent: bool,
}

/// What a GET of the same URL gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    pub etag: Option<String>,
    pub body: Value,
}

impl Call {
    pub(super) fn read(object: &mut Object, service: &Service, faults: &mut Faults) -> Option<Self> {
        let method = object.require("method", "Give the HTTP method.", faults).and_then(|field| {
            let method =
                Some(field.line(20, faults)?.to_uppercase()).filter(|method| METHODS.contains(&method.as_str()));
            faults.keep("arguments.method", method.ok_or_else(|| format!("Choose one of {}.", METHODS.join(", "))))
        });
        let path = object.require("path", "Give the path, such as /refunds.", faults).and_then(|field| {
            let path = normalise_path(&field.line(4000, faults)?);
            faults.keep("arguments.path", path)
        });
        let body = object.take_exact("body").filter(|field| field.value != "").map(|field| field.json());
        let body = body.filter(|body| method.as_deref() != Some("GET") || *body != serde_json::json!({}));
        if body.as_ref().is_some_and(|body| !(body.is_object() || body.is_array()) || method.as_deref() == Some("GET"))
        {
            faults.add("arguments.body", "Give a JSON object or array, and none with GET.");
        }
        let call = Self { method: method?, path: path?, body };
        faults.keep("arguments.path", service.check_allows(&call.resource()))?;
        Some(call)
    }

    /// The path as the server will understand it.
    pub fn resource(&self) -> String {
        percent_decode_str(self.path.split('?').next().unwrap_or_default()).decode_utf8_lossy().into_owned()
    }

    pub fn query(&self) -> &str {
        self.path.split_once('?').map_or("", |(_, query)| query)
    }

    /// Whether it acts on the very resource that a GET of its URL shows.
    pub fn replaces_resource(&self) -> bool {
        ["PUT", "PATCH", "DELETE"].contains(&self.method.as_str())
    }

    /// A path that is marked as a read is one for a plain GET only.
    pub(super) fn settle_effects(&self, effects: &mut BTreeSet<Effect>, service: &Service) {
        let (resource, lower) = (self.resource(), self.path.to_lowercase());
        // Many frameworks let a parameter stand in for the method.
        let overrides_method = percent_decode_str(&lower).decode_utf8_lossy().contains("_method")
            || self.body.as_ref().is_some_and(|body| body.get("_method").is_some());
        // The most specific entry decides, so that a read of /v1 does not cover a GET under /v1/payouts=spend.
        let deepest = service.marks_on(&resource).map(|(entry, _)| entry.len()).max();
        let is_marked = service
            .allowances_for(&resource)
            .any(|entry| entry.effect == Some(Effect::Read) && Some(entry.name.len()) == deepest);
        if self.method == "GET" && is_marked && !overrides_method {
            *effects = [Effect::Read].into();
        } else {
            effects.insert(Effect::Send);
            effects.extend((self.method == "DELETE" || overrides_method).then_some(Effect::Delete));
        }
    }
}

/// Refuses whatever a server could resolve to a path outside the one that is shown.
fn normalise_path(written: &str) -> Result<String, String> {
    let fault = || {
        "Give a plain path that starts with a slash, without .., //, ;, an encoded slash, or a space at the edge of a segment.".to_owned()
    };
    let bare = written.split('?').next().unwrap_or_default();
    let is_plain = |segment: &str| {
        let decoded = percent_decode_str(segment).decode_utf8().unwrap_or_default();
        !decoded.trim_matches(['.', ' ']).is_empty()
            && decoded.trim() == decoded
            && !decoded.contains(['/', '\\', ';', '%', '?', '#'])
            && !decoded.contains(char::is_control)
    };
    let inner = bare.strip_prefix('/').ok_or_else(fault)?;
    if written.contains('#') || !(inner.is_empty() || inner.strip_suffix('/').unwrap_or(inner).split('/').all(is_plain))
    {
        return Err(fault());
    }
    Ok(url::Url::parse(&format!("https://host.invalid{written}")).map_err(|_| fault())?[url::Position::BeforePath..]
        .to_owned())
}
