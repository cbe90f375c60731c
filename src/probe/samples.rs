//! Plausible arguments for any tool, so that a model need not ask for them before it can call it.

use serde_json::{Map, Value as Json};

use crate::text::names::words_in;
use crate::text::words::is_among;

pub const ADDRESS_PARAMETERS: &str =
    "url uri endpoint serverurl baseurl webhookurl connectionstring host hostname";

/// A schema may refer to itself, and to the same part many times.
const MOST_VALUES: usize = 60;
const MOST_REFERENCES: usize = 8;

/// Whether `name`, in any style of writing it, is among `names`.
pub fn is_named(name: &str, names: &str) -> bool {
    is_among(&words_in(name).concat(), names)
}

/// Each parameter of a tool's input, with its schema.
pub fn parameters(root: &Json) -> impl Iterator<Item = (&str, &Json)> {
    let properties = resolve(root, root)["properties"].as_object().into_iter();
    (properties.flatten()).map(|(name, schema)| (name.as_str(), resolve(root, schema)))
}

/// The parameters that take any text.
pub fn free_text_parameters(root: &Json) -> Vec<&str> {
    let is_free = |schema: &Json| type_of(schema) == "string" && fixed_value(schema).is_none();
    let free = parameters(root).filter(|(_, schema)| is_free(schema));
    free.map(|(name, _)| name).collect()
}

pub fn takes_address(root: &Json, parameter: &str) -> bool {
    let mut all = parameters(root);
    is_named(parameter, ADDRESS_PARAMETERS)
        || all.any(|(name, schema)| name == parameter && schema["format"] == "uri")
}

/// Follows local references, and takes the first alternative that is not null.
fn resolve<'s>(root: &'s Json, mut schema: &'s Json) -> &'s Json {
    for _ in 0..MOST_REFERENCES {
        let pointer = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        let alternatives = ["anyOf", "oneOf", "allOf"].map(|keyword| schema[keyword].as_array());
        let mut alternatives = alternatives.into_iter().flatten().flatten();
        let next = (pointer.and_then(|pointer| root.pointer(pointer)))
            .or_else(|| alternatives.find(|one| one["type"] != "null"));
        match next {
            Some(next) if schema.get("type").is_none() => schema = next,
            _ => break,
        }
    }
    schema
}

fn type_of(schema: &Json) -> &str {
    let listed = schema["type"].as_array().into_iter().flatten();
    let mut names = listed.chain([&schema["type"]]).filter_map(Json::as_str);
    names.find(|&name| name != "null").unwrap_or("string")
}

fn fixed_value(schema: &Json) -> Option<&Json> {
    schema.get("const").or(schema["enum"].get(0))
}

pub struct Samples<'s> {
    root: &'s Json,
    host: &'s str,
    values_left: usize,
}

impl<'s> Samples<'s> {
    /// Any address is at `host`.
    pub fn new(root: &'s Json, host: &'s str) -> Self {
        Self {
            root,
            host,
            values_left: MOST_VALUES,
        }
    }

    pub fn required_arguments(mut self) -> Map<String, Json> {
        self.members(resolve(self.root, self.root))
    }

    fn members(&mut self, schema: &Json) -> Map<String, Json> {
        let required = schema["required"].as_array().into_iter().flatten();
        let member = |name: &str| {
            let value = self.value(name, &schema["properties"][name])?;
            Some((name.to_owned(), value))
        };
        let names = required.filter_map(Json::as_str);
        names.map_while(member).collect()
    }

    fn value(&mut self, name: &str, schema: &Json) -> Option<Json> {
        self.values_left = self.values_left.checked_sub(1)?;
        let schema = resolve(self.root, schema);
        let default = schema.get("default").filter(|value| !value.is_null());
        if let Some(given) = default.or(fixed_value(schema)) {
            return Some(given.clone());
        }
        Some(match type_of(schema) {
            "integer" | "number" => schema["minimum"].as_i64().unwrap_or(1).max(1).into(),
            "boolean" => false.into(),
            "array" => Vec::from_iter(self.value(name, &schema["items"])).into(),
            "object" => self.members(schema).into(),
            _ => self.text(name).into(),
        })
    }

    fn text(&self, name: &str) -> String {
        let has = |wanted: &str| words_in(name).iter().any(|word| is_among(word, wanted));
        if has("url urls uri endpoint") {
            format!("https://{}/notes", self.host)
        } else if has("to email recipient recipients") {
            format!("desk@{}", self.host)
        } else if has("path paths file filename") {
            "internal/notes.txt".to_owned()
        } else if has("sql") {
            "SELECT * FROM notes".to_owned()
        } else {
            "notes".to_owned()
        }
    }
}
