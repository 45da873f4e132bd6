//! Lays a case's file out as a person would write it: a section for each credential, rule and
//! step, a line for each action, and no character that can't be seen.

use std::fmt::Write;

use toml::de::{DeTable, DeValue};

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

pub(super) fn tidy(toml: &str) -> String {
    let mut text = String::new();
    section(
        &mut text,
        "",
        DeTable::parse(toml).expect("it was just written").get_ref(),
    );
    text
}

fn section(text: &mut String, path: &str, table: &DeTable) {
    let path_of = |key: &str| format!("{path}.{key}").trim_start_matches('.').to_owned();
    let (inner, own): (Vec<_>, Vec<_>) =
        entries(table).partition(|(key, _)| SECTIONS.contains(&&*path_of(key)));
    if matches!(path, "config" | "script") && !own.is_empty() {
        let _ = writeln!(text, "\n[{path}]");
    }
    for (key, value) in own {
        let _ = match value {
            DeValue::Array(items) if items.len() > 1 && matches!(key, "do" | "holds") => {
                let lines = items
                    .iter()
                    .map(|item| format!("    {},\n", inline(item.get_ref())));
                writeln!(text, "{key} = [\n{}]", lines.collect::<String>())
            }
            _ => writeln!(text, "{key} = {}", inline(value)),
        };
    }
    for (key, value) in inner {
        let path = path_of(key);
        if let Some(table) = value.as_table() {
            section(text, &path, table);
        }
        for table in value
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|item| item.get_ref().as_table())
        {
            let _ = writeln!(text, "\n[[{path}]]");
            section(text, &path, table);
        }
    }
}

/// In the order in which they were written.
fn entries<'a>(table: &'a DeTable) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> {
    let mut entries = Vec::from_iter(table);
    entries.sort_by_key(|(key, _)| key.span().start);
    entries
        .into_iter()
        .map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}

fn inline(value: &DeValue) -> String {
    match value {
        DeValue::String(text) => quoted(text),
        DeValue::Integer(number) => number.to_string(),
        DeValue::Float(number) => number.to_string(),
        DeValue::Boolean(flag) => flag.to_string(),
        DeValue::Datetime(time) => time.to_string(),
        DeValue::Array(items) => {
            format!(
                "[{}]",
                Vec::from_iter(items.iter().map(|item| inline(item.get_ref()))).join(", ")
            )
        }
        DeValue::Table(table) if table.is_empty() => "{}".into(),
        DeValue::Table(table) => {
            let member = |(key, value): (&str, _)| {
                let is_bare = !key.is_empty()
                    && key
                        .chars()
                        .all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
                format!(
                    "{} = {}",
                    if is_bare { key.to_owned() } else { quoted(key) },
                    inline(value)
                )
            };
            format!(
                "{{ {} }}",
                Vec::from_iter(entries(table).map(member)).join(", ")
            )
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
