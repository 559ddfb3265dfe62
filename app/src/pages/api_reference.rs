//! The OpenAPI document, for people.

use countersign_server::api::OPENAPI;
use leptos::prelude::*;
use serde_json::Value;

use crate::{
    components::{card, headings, layout, table},
    reply::Reply,
};

pub async fn page() -> Reply {
    let operations = entries(&OPENAPI["paths"])
        .flat_map(|(path, methods)| entries(methods).map(move |(method, about)| operation(method, path, about)));
    let schemas = entries(&OPENAPI["components"]["schemas"])
        .map(|(name, schema)| view! { <div id=name.clone()>{card(name, (), shape(name, schema))}</div> });
    let body = view! {
        <h1>"API reference"</h1>
        <p>
            "Send an agent's key as "<code>"Authorization: Bearer KEY"</code>". The same description is at "
            <a href="/openapi.json">"/openapi.json"</a>", and the same calls are MCP tools at "<code>"/mcp"</code>"."
        </p>
        {operations.collect_view()}
        <h2 class="section">"Schemas"</h2>
        {schemas.collect_view()}
    };
    layout::public("API reference", body.into_any())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// A description, whose backticks mark code.
fn words(description: &Value) -> AnyView {
    let pieces = description.as_str().unwrap_or_default().split('`').map(str::to_owned).enumerate();
    pieces
        .map(|(at, piece)| if at % 2 == 1 { view! { <code>{piece}</code> }.into_any() } else { piece.into_any() })
        .collect_view()
        .into_any()
}

fn operation(method: &str, path: &str, about: &Value) -> AnyView {
    let code = |text: String| view! { <code>{text}</code> }.into_any();
    let body_of = |holder: &Value| {
        entries(&holder["content"]).next().map_or(().into_any(), |(_, content)| type_of(&content["schema"]))
    };
    let parameters = items(&about["parameters"]).map(|parameter| {
        let name = format!(
            "{} ({})",
            parameter["name"].as_str().unwrap_or_default(),
            parameter["in"].as_str().unwrap_or_default()
        );
        vec![code(name), type_of(&parameter["schema"]), words(&parameter["description"])]
    });
    let request = about.get("requestBody").map(|body| vec!["Body".into_any(), body_of(body), ().into_any()]);
    let responses = entries(&about["responses"]).map(|(status, response)| {
        vec![format!("Answer {status}").into_any(), body_of(response), words(&response["description"])]
    });
    let (route, rows) =
        (format!("{} {path}", method.to_uppercase()), parameters.chain(request).chain(responses).collect());
    let description = about.get("description").map(|description| view! { <p class="part">{words(description)}</p> });
    card(
        about["summary"].as_str().unwrap_or_default(),
        code(route.clone()),
        view! { {description}{table(route, headings(&["Part", "Type", "Meaning"]), rows)} },
    )
}

fn type_of(schema: &Value) -> AnyView {
    if let Some((_, name)) = schema["$ref"].as_str().and_then(|target| target.rsplit_once('/')) {
        return view! { <a href=format!("#{name}")>{name.to_owned()}</a> }.into_any();
    }
    if let Some(real) = items(&schema["oneOf"]).chain(items(&schema["anyOf"])).find(|choice| choice["type"] != "null") {
        return type_of(real);
    }
    match (schema.get("items"), schema["const"].as_str().or(schema["type"].as_str()).or(schema["type"][0].as_str())) {
        (Some(item), _) => view! { "list of "{type_of(item)} }.into_any(),
        (None, name) => name.unwrap_or("any").to_owned().into_any(),
    }
}

fn shape(name: &str, schema: &Value) -> AnyView {
    if schema.get("oneOf").is_some() {
        let choice = |choice: &Value| {
            let title = choice["title"].as_str().unwrap_or(name);
            view! { <details class="part"><summary>{title.to_owned()}</summary>{shape(title, choice)}</details> }
        };
        return items(&schema["oneOf"]).map(choice).collect_view().into_any();
    }
    let mut rows = Vec::new();
    add_fields("", schema, &mut rows);
    let values = items(&schema["enum"]).filter_map(Value::as_str).collect::<Vec<_>>().join(", ");
    match (rows.is_empty(), values.is_empty()) {
        (false, _) => table(name, headings(&["Field", "Type", "Meaning"]), rows),
        (true, false) => view! { <p class="part">"One of: "<code>{values}</code></p> }.into_any(),
        (true, true) => view! { <p class="part">{type_of(schema)}</p> }.into_any(),
    }
}

fn add_fields(prefix: &str, schema: &Value, rows: &mut Vec<Vec<AnyView>>) {
    for (name, field) in entries(&schema["properties"]) {
        let need = items(&schema["required"]).any(|required| required == name).then_some(", required");
        rows.push(vec![
            view! { <code>{format!("{prefix}{name}")}</code> }.into_any(),
            view! { {type_of(field)}{need} }.into_any(),
            words(&field["description"]),
        ]);
        add_fields(&format!("{prefix}{name}."), field, rows);
        add_fields(&format!("{prefix}{name}[]."), &field["items"], rows);
    }
}
