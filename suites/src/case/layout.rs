//! Lays a case's file out as a person would write it: a section for each credential, rule and
//! step, a line for each action, and no character that can't be seen.

use toml_edit::visit_mut::VisitMut;
use toml_edit::{DocumentMut, Formatted, Item, Table, Value};

/// Tables and arrays of tables with these paths get sections. All else is written inline.
const SECTIONS: [&str; 7] = [
    "credential",
    "connection",
    "config",
    "script",
    "script.rule",
    "step",
    "step.together",
];

pub(super) fn tidy(mut document: DocumentMut) -> String {
    Visible.visit_document_mut(&mut document);
    lay_out("", &mut document);
    document.to_string()
}

fn lay_out(path: &str, table: &mut Table) {
    table.set_implicit(true);
    for (key, item) in table.iter_mut() {
        let path = format!("{path}.{}", key.get());
        let path = path.trim_start_matches('.');
        if SECTIONS.contains(&path) {
            let tables = std::mem::take(item).into_array_of_tables();
            let table = |item: Item| item.into_table().map_or_else(|it| it, Item::Table);
            *item = tables.map_or_else(table, Item::ArrayOfTables);
        }
        match item {
            Item::Table(table) => lay_out(path, table),
            Item::ArrayOfTables(tables) => tables.iter_mut().for_each(|it| lay_out(path, it)),
            Item::Value(Value::Array(items))
                if items.len() > 1 && matches!(key.get(), "do" | "holds") =>
            {
                (items.iter_mut()).for_each(|it| it.decor_mut().set_prefix("\n    "));
                items.set_trailing_comma(true);
                items.set_trailing("\n");
            }
            _ => {}
        }
    }
}

/// The library would write a zero-width space, or a line end, as it is.
struct Visible;

impl VisitMut for Visible {
    fn visit_string_mut(&mut self, text: &mut Formatted<String>) {
        if let Ok(Value::String(spelled)) = quoted(text.value()).parse() {
            *text = spelled;
        }
    }
}

fn quoted(text: &str) -> String {
    let is_visible = |character: char| {
        matches!(character, ' '..='~') || character.is_alphanumeric() || character == '…'
    };
    if text.contains(['"', '\\']) && !text.contains('\'') && text.chars().all(is_visible) {
        return format!("'{text}'");
    }
    let escaped = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        '\t' => "\\t".into(),
        '\n' => "\\n".into(),
        '\r' => "\\r".into(),
        _ if is_visible(character) => character.into(),
        ..='\u{ffff}' => format!("\\u{:04X}", u32::from(character)),
        _ => format!("\\U{:08X}", u32::from(character)),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
