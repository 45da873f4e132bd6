//! Reads one revision of MCP's JSON Schema: the fields that can hold a server's text, and those of
//! them in which a message holds the credential.
//!
//! A field is named `Definition.path`. A `*` stands for members whose names the server chooses.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Map, Value};

/// Stands for the credential in a message.
pub const MARK: &str = "MARK";
const COMBINATORS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub type Fields = BTreeSet<String>;

pub struct Schema(Map<String, Value>);

fn list<'a>(node: &'a Value, key: &str) -> &'a [Value] {
    node[key].as_array().map_or(&[], Vec::as_slice)
}

fn referred(node: &Value) -> Option<&str> {
    node["$ref"].as_str()?.rsplit('/').next()
}

fn allows(node: &Value, kind: &str) -> bool {
    node["type"] == kind || list(node, "type").contains(&kind.into())
}

/// Whether it takes any value at all.
fn is_anything(node: &Value) -> bool {
    let constrains = |key: &&str| node.get(key).is_some();
    !(COMBINATORS.iter().chain(&["type", "$ref", "properties"])).any(constrains)
}

fn is_text(node: &Value) -> bool {
    is_anything(node) || (allows(node, "string") && node.get("const").is_none())
}

/// The schema of an object's other members, if it is meant to have any.
fn others(node: &Value) -> Option<&Value> {
    let is_bare = allows(node, "object") && node.get("properties").is_none();
    (node.get("additionalProperties")).or(is_bare.then_some(&Value::Bool(true)))
}

impl Schema {
    pub fn of(revision: &str) -> Self {
        let folder = PathBuf::from(env::var_os("MCP_SCHEMA_DIR").expect("set MCP_SCHEMA_DIR"));
        let text = fs::read_to_string(folder.join(format!("{revision}.json"))).unwrap();
        let document: Value = serde_json::from_str(&text).unwrap();
        let table = document.get("$defs").unwrap_or(&document["definitions"]);
        Self(table.as_object().unwrap().clone())
    }

    /// The definitions of whole messages, of `error` members and of results.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        let is_root = |name: &&str| {
            [
                "ServerRequest",
                "ServerNotification",
                "ServerResult",
                "CreateTaskResult",
            ]
            .contains(name)
                || name.ends_with("Error")
                || name.ends_with("ErrorResponse")
        };
        self.0.keys().map(String::as_str).filter(is_root)
    }

    /// The definitions that a result of `method` may have.
    pub fn results_of(&self, method: &str) -> Vec<String> {
        let is_its = |name: &&str| self.0[*name]["properties"]["method"]["const"] == method;
        let requests = list(&self.0["ClientRequest"], "anyOf").iter();
        let Some(request) = requests.filter_map(referred).find(is_its) else {
            return Vec::new();
        };
        let own = request.replace("Request", "Result");
        let mut all = vec![if self.0.contains_key(&own) {
            own
        } else {
            "Result".into()
        }];
        if method == "tools/call" {
            all.extend(["CreateTaskResult", "InputRequiredResult"].map(String::from));
        }
        all.retain(|name| self.0.contains_key(name));
        all
    }

    pub fn fields(&self) -> Fields {
        let (mut fields, mut seen) = (Fields::new(), BTreeSet::from_iter(self.roots()));
        let mut queue = Vec::from_iter(self.roots().map(|name| (&self.0[name], name.to_owned())));
        while let Some((node, at)) = queue.pop() {
            if let Some(name) = referred(node).filter(|name| seen.insert(name)) {
                queue.push((&self.0[name], name.to_owned()));
            }
            if is_text(node) {
                fields.insert(at.clone());
            }
            let branches = COMBINATORS.iter().flat_map(|key| list(node, key));
            queue.extend(branches.chain(node.get("items")).map(|it| (it, at.clone())));
            let members = node["properties"].as_object().into_iter().flatten();
            queue.extend(members.map(|(key, member)| (member, format!("{at}.{key}"))));
            queue.extend(others(node).map(|member| (member, format!("{at}.*"))));
        }
        fields
    }

    /// The fields of `definition` in which `value` holds the mark. None count unless `value` is
    /// such a thing, or would be if the mark were a value that its field allows.
    pub fn marked(&self, definition: &str, value: &Value) -> Fields {
        self.visit(&self.0[definition], definition, value)
            .unwrap_or_default()
    }

    fn visit(&self, node: &Value, at: &str, value: &Value) -> Option<Fields> {
        if let Some(name) = referred(node) {
            return self.visit(&self.0[name], name, value);
        }
        let is_marked = value.to_string().contains(MARK);
        let own = |applies: bool| Fields::from_iter((applies && is_marked).then(|| at.to_owned()));
        if is_anything(node) {
            return Some(own(true));
        }
        let kinds: &[&str] = match value {
            Value::Null => &["null"],
            Value::Bool(_) => &["boolean"],
            Value::Number(_) => &["number", "integer"],
            Value::String(_) => &["string"],
            Value::Array(_) => &["array"],
            Value::Object(_) => &["object"],
        };
        let has = |key: &Value| value.get(key.as_str().unwrap()).is_some();
        let fits = (node.get("type").is_none() || kinds.iter().any(|kind| allows(node, kind)))
            && node.get("const").is_none_or(|it| it == value)
            && (node.get("enum").is_none() || is_marked || list(node, "enum").contains(value))
            && list(node, "required").iter().all(has);
        let mut fields = fits.then(|| own(value.is_string() && is_text(node)))?;
        for part in list(node, "allOf") {
            fields.extend(self.visit(part, at, value)?);
        }
        let branches = [list(node, "anyOf"), list(node, "oneOf")].concat();
        let fitting = Vec::from_iter(branches.iter().filter_map(|it| self.visit(it, at, value)));
        if fitting.is_empty() && !branches.is_empty() {
            return None;
        }
        fields.extend(fitting.into_iter().flatten());
        for item in value
            .as_array()
            .filter(|_| node.get("items").is_some())
            .into_iter()
            .flatten()
        {
            fields.extend(self.visit(&node["items"], at, item)?);
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            let named = node["properties"]
                .get(key)
                .map(|schema| (schema, key.as_str()));
            if let Some((schema, name)) = named.or(others(node).map(|schema| (schema, "*"))) {
                fields.extend(self.visit(schema, &format!("{at}.{name}"), member)?);
            }
        }
        Some(fields)
    }
}
