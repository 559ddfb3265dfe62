//! The JSON Schema of each request, written once for OpenAPI and for MCP's tools.

use countersign_domain::proposal::Kind;
use serde_json::{Map, Value, json};
use strum::VariantArray;

pub enum Shape {
    Text,
    Number,
    /// Any JSON object. Strict mode has no such thing, so there it is JSON inside a string.
    Json,
    List(Box<Shape>),
    Record(Vec<Property>),
}

pub struct Property {
    name: &'static str,
    shape: Shape,
    is_required: bool,
    description: &'static str,
}

pub fn required(name: &'static str, shape: Shape, description: &'static str) -> Property {
    Property { name, shape, is_required: true, description }
}

pub fn optional(name: &'static str, shape: Shape, description: &'static str) -> Property {
    Property { name, shape, is_required: false, description }
}

fn list(item: Shape) -> Shape {
    Shape::List(Box::new(item))
}

impl Shape {
    /// OpenAI's strict mode wants every property required, so there an optional one is one that may be null.
    pub fn schema(&self, is_strict: bool) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Number => json!({"type": "integer"}),
            Self::Json => json!({"type": if is_strict { "string" } else { "object" }}),
            Self::List(item) => json!({"type": "array", "items": item.schema(is_strict)}),
            Self::Record(properties) => {
                let describe = |property: &Property| {
                    let mut schema = property.shape.schema(is_strict);
                    schema["description"] = property.description.into();
                    if !property.is_required {
                        schema["type"] = json!([schema["type"], "null"]);
                    }
                    (property.name.to_owned(), schema)
                };
                let required: Vec<_> = properties
                    .iter()
                    .filter(|property| is_strict || property.is_required)
                    .map(|property| property.name)
                    .collect();
                let properties: Map<_, _> = properties.iter().map(describe).collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
        }
    }
}

pub fn arguments_of(kind: Kind) -> Vec<Property> {
    use Shape::{Json, Record, Text};
    let connection = optional("connection", Text, "The connection's name. Needed only where you have several.");
    let table = required("table", Text, "One of the tables that the connection allows.");
    let file = vec![
        required("path", Text, "Its path in the repository."),
        optional("text", Text, "Its whole new content. Give this or upload_id."),
        optional("upload_id", Text, "The id of an upload."),
    ];
    let files = required("files", list(Record(file)), "Up to 1,000 files, and 25 MB in all.");
    let check = vec![
        required("name", Text, "Such as: unit tests."),
        required("status", Text, "passed or failed."),
        optional("url", Text, "Its report."),
    ];
    let checks = optional("checks", list(Record(check)), "The checks that you ran. They are shown as your own word.");
    match kind {
        Kind::RecordUpdate => vec![
            connection,
            table,
            required("key", Json, "A JSON object of columns and values that matches exactly one row."),
            required("set", Json, "A JSON object of columns and their new values."),
        ],
        Kind::RecordsDelete => vec![
            connection,
            table,
            required(
                "where",
                Json,
                "A JSON object of columns and values, all of which must match. A list matches any of its items.",
            ),
        ],
        Kind::RecordsRestore => {
            vec![connection, required("deletion", Text, "The id of the proposal that deleted the rows.")]
        }
        Kind::AccessChange => vec![
            connection,
            required("principal", Text, "The role whose access changes."),
            required("resource", Text, "A table, or a role to be a member of."),
            optional("grant", list(Text), "Privileges such as select, or member for a role."),
            optional("revoke", list(Text), "The same, to take away."),
        ],
        Kind::ReleasePublish => vec![
            connection,
            required("version", Text, "It becomes a tag."),
            files,
            optional("branch", Text, "By default, the default branch."),
            checks,
        ],
        Kind::FilesEdit => vec![
            connection,
            required("branch", Text, "A task branch, which is made if it is new. Never the default branch."),
            files,
            checks,
        ],
        Kind::HttpRequest => vec![
            connection,
            required("method", Text, "GET, POST, PUT, PATCH or DELETE."),
            required("path", Text, "One that the connection allows, with any query."),
            optional("body", Json, "A JSON object."),
        ],
        Kind::McpCall => vec![
            connection,
            required("tool", Text, "The upstream tool's name."),
            optional("arguments", Json, "Its arguments, as a JSON object."),
        ],
        Kind::EmailSend => vec![
            required("to", list(Text), "Addresses, each as jo@example.com or Jo Li <jo@example.com>."),
            required("subject", Text, "One line."),
            optional("text", Text, "The body as plain text. Give text, html or both, or else markdown."),
            optional("html", Text, "The body as HTML. Scripts, forms and remote images are removed."),
            optional("markdown", Text, "The body as Markdown, from which both parts are made."),
            optional("from", Text, "One of your senders. Needed only where you have several."),
            optional("cc", list(Text), "Addresses that get a copy."),
            optional("bcc", list(Text), "Addresses that get a blind copy."),
            optional("reply_to", list(Text), "Where replies should go."),
            optional("in_reply_to", Text, "The Message-ID header of the mail that this answers."),
            optional("references", list(Text), "The Message-IDs of the thread, oldest first."),
            optional(
                "attachments",
                list(Record(vec![
                    required("filename", Text, "Such as invoice.pdf."),
                    optional("upload_id", Text, "The id of an upload. Give one of upload_id, text and content_base64."),
                    optional("text", Text, "The content of a text file."),
                    optional("content_base64", Text, "The content as base64."),
                    optional("content_type", Text, "By default, from the file's name."),
                    optional("content_id", Text, "For an image that the HTML shows as cid:ID."),
                    optional("sha256", Text, "If given, the content must have this hash."),
                ])),
                "Up to 100 files, and 25 MB for the whole mail.",
            ),
        ],
    }
}

/// The fields of a proposal beside its kind and arguments.
pub fn terms() -> Vec<Property> {
    use Shape::{Number, Record, Text};
    let context = vec![
        optional("title", Text, "Such as: Customer's message."),
        optional("text", Text, "The words themselves."),
        optional("url", Text, "Where the reviewer can see the original."),
    ];
    let target =
        vec![required("id", Text, "Such as ticket:4471."), required("revision", Text, "The revision that you read.")];
    vec![
        optional("task", Text, "What the person asked you to do."),
        optional("explanation", Text, "Why you want this. The reviewer sees it, and it is never sent."),
        optional("uncertainties", list(Text), "What you could not verify."),
        optional(
            "context",
            list(Record(context)),
            "What the reviewer needs to judge it, such as the customer's message.",
        ),
        optional("target", Record(target), "The record that this answers. If it changes, the action does not run."),
        optional("on_behalf_of", Text, "The address of the person who asked. They cannot approve it."),
        optional("expires_in", Number, "Seconds. It can only shorten the policy's limit."),
        optional("supersedes", Text, "The id of your earlier proposal that this replaces."),
    ]
}

pub fn term_names() -> Vec<&'static str> {
    terms().into_iter().map(|property| property.name).collect()
}

pub fn proposal_request() -> Value {
    let of_kind = |&kind: &Kind| {
        let action = [
            required("kind", Shape::Text, "The kind of action."),
            required("arguments", Shape::Record(arguments_of(kind)), "The action."),
        ];
        let mut schema = Shape::Record(action.into_iter().chain(terms()).collect()).schema(false);
        (schema["title"], schema["properties"]["kind"]["const"]) = (json!(kind), json!(kind));
        schema
    };
    json!({"oneOf": Kind::VARIANTS.iter().map(of_kind).collect::<Vec<_>>()})
}
