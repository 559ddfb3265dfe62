//! Form controls. A form that is refused comes back with what was typed, and each fault beside its field.

use countersign_domain::input::Faults;
use countersign_server::Error;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Serialize;
use serde_json::Value;

use crate::failure::words_for;

pub fn hidden(name: &str, value: impl ToString) -> AnyView {
    view! { <input type="hidden" name=name.to_owned() value=value.to_string() /> }.into_any()
}

/// A form that is only a button.
pub fn action<F: ServerFn>(fields: &[(&str, String)], label: impl Into<String>, class: &'static str) -> AnyView {
    let fields: Vec<_> = fields.iter().map(|(name, value)| hidden(name, value)).collect();
    view! { <form method="post" action=F::PATH class="inline">{fields}<button class=class>{label.into()}</button></form> }.into_any()
}

/// The same, for what cannot be undone.
pub fn grave_action<F: ServerFn>(fields: &[(&str, String)], label: &'static str) -> AnyView {
    let fields: Vec<_> = fields.iter().map(|(name, value)| hidden(name, value)).collect();
    view! { <form method="post" action=F::PATH class="grave">{fields}{understood()}<button class="danger">{label}</button></form> }.into_any()
}

pub fn understood() -> AnyView {
    view! { <label class="tick"><input type="checkbox" required />"I understand that this cannot be undone"</label> }
        .into_any()
}

/// The only `<textarea>` there may be: Leptos does not escape a text area's children.
#[component]
pub fn TextArea(#[prop(into)] name: String, #[prop(into)] value: String, rows: usize) -> impl IntoView {
    // A browser drops one line break at the start, so the text's own is kept by adding another.
    let escaped = format!("\n{}", html_escape::encode_text(&value));
    view! { <textarea name=name rows=rows dir="auto" inner_html=escaped></textarea> }
}

#[derive(Clone, Default)]
pub struct Form {
    /// Keeps the ids of two forms on one page apart.
    pub id: &'static str,
    /// The name under which the server function takes the fields, if it takes them as one value.
    group: Option<&'static str>,
    values: Value,
    error: Option<Error>,
}

impl Form {
    pub fn new(id: &'static str, values: impl Serialize) -> Self {
        Self { id, group: None, values: serde_json::to_value(values).unwrap_or_default(), error: None }
    }

    pub fn grouped(group: &'static str, values: impl Serialize) -> Self {
        Self { group: Some(group), ..Self::new(group, values) }
    }

    pub fn refused(self, error: Option<Error>) -> Self {
        Self { error, ..self }
    }

    /// The same form, for the fields that its server function takes one by one.
    pub fn ungrouped(&self) -> Self {
        Self { group: None, ..self.clone() }
    }

    pub fn is_refused(&self) -> bool {
        self.error.is_some()
    }

    pub fn status(&self) -> axum::http::StatusCode {
        self.error.as_ref().map_or(axum::http::StatusCode::OK, Error::http_status)
    }

    pub fn name(&self, field: &str) -> String {
        self.group.map_or_else(|| field.to_owned(), |group| format!("{group}[{field}]"))
    }

    pub fn value(&self, field: &str) -> String {
        match &self.values[field] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }

    fn fault(&self, field: &str) -> Option<String> {
        let Some(Error::Invalid(Faults(faults))) = &self.error else { return None };
        let is_here =
            |path: &str| path.rsplit_once('.').map_or(path, |(_, last)| last).split('[').next() == Some(field);
        let messages: Vec<_> =
            faults.iter().filter(|fault| is_here(&fault.field)).map(|fault| fault.message.as_str()).collect();
        (!messages.is_empty()).then(|| messages.join(" "))
    }

    /// Says at the top of the form why it was refused.
    pub fn problem(&self) -> AnyView {
        self.error
            .as_ref()
            .map(|error| view! { <div class="banner bad" role="alert">{words_for(error)}</div> })
            .into_any()
    }

    /// `control` gets the id, the id of its description, and whether it is at fault.
    fn field(
        &self,
        field: &str,
        label: &str,
        hint: &str,
        control: impl FnOnce(String, Option<String>, Option<&'static str>) -> AnyView,
    ) -> AnyView {
        let (id, fault) = (format!("{}-{field}", self.id), self.fault(field));
        let note_id = (fault.is_some() || !hint.is_empty()).then(|| format!("{id}-note"));
        let hint = (!hint.is_empty()).then(|| view! { <p class="quiet">{hint.to_owned()}</p> });
        view! {
            <div class="field">
                <label for=id.clone()>{label.to_owned()}</label>
                {control(id, note_id.clone(), fault.as_ref().map(|_| "true"))}
                <div id=note_id>{fault.map(|fault| view! { <p class="fault">{fault}</p> })}{hint}</div>
            </div>
        }
        .into_any()
    }

    pub fn input(&self, field: &str, label: &str, hint: &str) -> AnyView {
        self.typed_input(field, label, hint, "text", "off")
    }

    /// A password is never sent back.
    pub fn typed_input(
        &self,
        field: &str,
        label: &str,
        hint: &str,
        kind: &'static str,
        autocomplete: &'static str,
    ) -> AnyView {
        let (name, value) = (self.name(field), Some(self.value(field)).filter(|_| kind != "password"));
        self.field(field, label, hint, |id, note, invalid| {
            view! { <input id=id type=kind name=name value=value autocomplete=autocomplete aria-describedby=note aria-invalid=invalid /> }.into_any()
        })
    }

    pub fn area(&self, field: &str, label: &str, hint: &str, rows: usize) -> AnyView {
        let (name, value) = (self.name(field), self.value(field));
        self.field(field, label, hint, |id, note, invalid| {
            view! { <TextArea name=name value=value rows=rows attr:id=id attr:aria-describedby=note attr:aria-invalid=invalid /> }.into_any()
        })
    }

    /// A list of choices, each a value and its label.
    pub fn ticks(
        &self,
        field: &str,
        legend: &'static str,
        choices: impl IntoIterator<Item = (String, String)>,
    ) -> AnyView {
        let is_ticked =
            |value: &str| self.values[field].as_array().is_some_and(|ticked| ticked.iter().any(|one| one == value));
        let choices = choices
            .into_iter()
            .enumerate()
            .map(|(at, (value, label))| tick(format!("{}[{at}]", self.name(field)), &value, label, is_ticked(&value)));
        view! { <fieldset><legend>{legend}</legend>{choices.collect_view()}{self.fault(field).map(|fault| view! { <p class="fault">{fault}</p> })}</fieldset> }.into_any()
    }

    /// Each option is a value and its label.
    pub fn select(&self, field: &str, label: &str, options: impl IntoIterator<Item = (String, String)>) -> AnyView {
        let (name, chosen) = (self.name(field), self.value(field));
        let option = |(value, label): (String, String)| view! { <option selected=value == chosen value=value.clone()>{label}</option> };
        let options = options.into_iter().map(option).collect_view();
        self.field(field, label, "", |id, note, invalid| {
            view! { <select id=id name=name aria-describedby=note aria-invalid=invalid>{options}</select> }.into_any()
        })
    }
}

/// What a form marked `data-passkey` holds for the script to fill.
pub fn passkey_fields() -> AnyView {
    view! { {hidden("passkey[ticket]", "")}{hidden("passkey[credential]", "")}<output class="fault"></output> }
        .into_any()
}

/// A first option that chooses nothing, then one for each name.
pub fn any_of<T: ToString>(none: &str, names: impl IntoIterator<Item = T>) -> Vec<(String, String)> {
    [(String::new(), none.to_owned())]
        .into_iter()
        .chain(names.into_iter().map(|name| (name.to_string(), name.to_string())))
        .collect()
}

pub fn tick(name: String, value: impl ToString, label: impl IntoView + 'static, is_ticked: bool) -> AnyView {
    view! { <label class="tick"><input type="checkbox" name=name value=value.to_string() checked=is_ticked /><span>{label}</span></label> }.into_any()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_a_text_area() {
        let html = Form::new("draft", serde_json::json!({"text": "\n</textarea><img src=x>&amp;"}))
            .area("text", "Text", "", 3)
            .to_html();
        assert!(html.contains(">\n\n&lt;/textarea&gt;&lt;img src=x&gt;&amp;amp;</textarea>"), "{html}");
    }
}
