//! A call to a tool of an upstream MCP server.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    excerpt,
    input::{Faults, Object},
    service::Service,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    /// With the schema's defaults filled in, so that the reviewer sees them and the server cannot choose others.
    pub arguments: Value,
}

/// The tool as the admin pinned it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition(pub Value);

impl Service {
    pub fn pinned(&self, tool: &str) -> Option<&Value> {
        self.allowed.iter().find(|allowance| allowance.name == tool)?.pinned.as_ref()
    }
}

impl Call {
    pub(super) fn read(
        object: &mut Object,
        service: &Service,
        is_granted: impl Fn(&str) -> bool,
        faults: &mut Faults,
    ) -> Option<Self> {
        let tool = object.require("tool", "Name the tool.", faults).and_then(|field| field.line(200, faults));
        let (arguments, tool) = (
            object.take_exact("arguments").filter(|field| field.value != "").map_or(json!({}), |field| field.json()),
            tool?,
        );
        let Some(definition) = service.pinned(&tool).filter(|_| is_granted(&tool)) else {
            let offered: Vec<_> = service
                .allowed
                .iter()
                .map(|allowance| allowance.name.as_str())
                .filter(|name| is_granted(name))
                .collect();
            faults.add("arguments.tool", format!("Name a tool that this agent is offered: {}.", offered.join(", ")));
            return None;
        };
        Some(Self { tool, arguments }.fitted_to(definition, faults))
    }

    /// Fills in the defaults of the tool's schema, and checks the arguments against it.
    pub(super) fn fitted_to(self, definition: &Value, faults: &mut Faults) -> Self {
        let (Self { tool, mut arguments }, schema) = (self, &definition["inputSchema"]);
        fill_defaults(&mut arguments, schema, schema);
        match jsonschema::validator_for(schema) {
            _ if !arguments.is_object() => faults.add("arguments.arguments", "Give this as a JSON object."),
            Err(_) => faults.add(
                "arguments.tool",
                "This tool's schema cannot be used: it is invalid, or refers to another document.",
            ),
            Ok(validator) => {
                for error in validator.iter_errors(&arguments).take(20) {
                    faults.add(
                        &format!("arguments.arguments{}", error.instance_path().to_string().replace('/', ".")),
                        excerpt(&error.to_string(), 300),
                    );
                }
            }
        }
        Self { tool, arguments }
    }
}

/// Follows the value, so a schema that refers to itself ends where the value does. A default is not filled further.
fn fill_defaults(value: &mut Value, schema: &Value, root: &Value) {
    let resolve = |schema| resolved(schema, root);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill_defaults(item, &resolve(schema)["items"], root)),
        Value::Object(entries) => {
            for (name, property) in resolve(schema)["properties"].as_object().into_iter().flatten() {
                if let Some(given) = entries.get_mut(name) {
                    fill_defaults(given, property, root);
                } else if let Some(default) =
                    property.get("default").or(resolve(property).get("default")).filter(|default| !default.is_null())
                {
                    entries.insert(name.clone(), default.clone());
                }
            }
        }
        _ => {}
    }
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    schema["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?)).unwrap_or(schema)
}
