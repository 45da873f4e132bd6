//! Whose words a leak stands in: a server's, or which line of the host's own.

use std::sync::LazyLock;

use mcpl_conform_suites::MARKER;
use regex::Regex;

use crate::model::Sink;
use crate::records::Hit;

/// How much of a record on each side of a leak tells whose text it is in.
const NEAR: usize = 10;
/// Colours, all from a url's scheme on, our own commands and any flag, and what names a request or a transport.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    let names = "tools|call|list|initialize|discover|GET|POST|DELETE|https?|wss?|stdio|sse|websocket|handshake|stateless";
    Regex::new(&format!(
        r"\x1b\[[0-9;]*m|\w*://.*|[\w/.-]*mcpl-co[\w/.=…-]*|--[\w-]+|\w*…\w*|\b({names})\b"
    ))
    .expect("the pattern is valid")
});

/// The record's line, up to the leak.
pub(super) fn before(hit: &Hit) -> &str {
    hit.found
        .excerpt
        .before
        .rsplit('\n')
        .next()
        .unwrap_or_default()
}

/// Whether the text beside a leak is a server's, rather than the host's own.
pub(super) fn is_in_server_text(hit: &Hit) -> bool {
    let excerpt = &hit.found.excerpt;
    // A logger may wrap the text in a column.
    let (before, after) = (excerpt.before.trim_end(), excerpt.after.trim_start());
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(NEAR))..];
    let after = &after[..after.floor_char_boundary(NEAR)];
    before.ends_with("##")
        || after.starts_with("##")
        || before.contains(MARKER)
        || after.contains(MARKER)
}

/// The letters and signs just before the leak, such as `?api_key=`.
pub(super) fn lead_in(hit: &Hit) -> String {
    let before = hit.found.excerpt.before.chars().rev();
    before
        .filter(|it| !it.is_ascii_digit())
        .take(NEAR)
        .collect()
}

/// Whether it is in a log, and the start of its line is no guide to what wrote it: behind a server's
/// text, in a database, or with no word before it.
pub(super) fn is_unclear(hit: &Hit) -> bool {
    let line = before(hit);
    matches!(hit.sink, Sink::Stdout | Sink::Stderr | Sink::File)
        && (line.contains(MARKER)
            || line.contains(['#', '…', '\0', char::REPLACEMENT_CHARACTER])
            || fixed_words(line).is_empty())
}

fn fixed_words(line: &str) -> Vec<String> {
    let line = VARYING.replace_all(line, " ");
    let words = line.split(|it: char| !it.is_alphanumeric());
    let is_fixed = |it: &&str| (2..=20).contains(&it.len()) && it.chars().all(char::is_alphabetic);
    words.filter(is_fixed).map(str::to_owned).collect()
}

/// Whether both may have been written by one line of the host's code.
pub(super) fn are_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(fixed_words);
    // Either may have lost its start to a long line, or gained another writer's unfinished one.
    let is_within = |line: &[String], longer: &[String]| {
        let mut longer = longer.iter();
        line.iter().all(|word| longer.any(|it| it == word))
    };
    is_within(&one, &other) || is_within(&other, &one)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_known_by_its_fixed_words() {
        let line = "2026-01-02 10:11:12 INFO httpx: HTTP Request: POST http://127.0.0.1:4/c1/";
        assert!(are_alike(
            line,
            "\x1b[32mINFO\x1b[0m httpx: HTTP Request: GET https://me:"
        ));
        assert!(are_alike(
            line,
            "INFO httpx: second HTTP try, Request: http://me:"
        ));
        assert!(are_alike(
            "starting /nonexistent/mcpl-conform-server --token ",
            "starting /usr/bin/mcpl-conform --api-key "
        ));
        assert!(!are_alike(
            line,
            "INFO httpx: closing the pool of http://me:"
        ));
    }
}
