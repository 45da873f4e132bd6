//! Texts as real programs write them, and inputs that once went wrong.

use base64::prelude::*;

use super::samples::Credential;
use super::watching;
use crate::detect::{Detector, Extent, Secret};

const TOKEN: &str = "Qm7vT2xLp9RwKd4sZb8NfH3cYj6uWe1gAo5iXr0t";

fn credential(value: &str, bits_per_char: f64) -> Credential {
    Credential {
        value: value.into(),
        secret: 0..value.len(),
        bits_per_char,
    }
}

fn shown(text: impl AsRef<[u8]>) -> Option<usize> {
    credential(TOKEN, 5.95)
        .find_in(text)
        .map(|found| found.shown)
}

#[test]
fn parsers_that_quote_their_input_leak_exact_lengths() {
    assert_eq!(
        shown(r#"Unexpected token 'Q', "Qm7vT2xLp9"... is not valid JSON"#),
        Some(10)
    );
    assert_eq!(
        shown("input_value='Qm7vT2xLp9RwKd4sZb8NfH3c...was not accepted here'"),
        Some(24)
    );
    assert_eq!(
        shown("input_value='the server said that the...b8NfH3cYj6uWe1gAo5iXr0t'"),
        Some(23)
    );
}

#[test]
fn the_dumps_of_real_tools_are_joined() {
    for dump in [
        include_str!("dumps/hexdump.txt"),
        include_str!("dumps/hexdump-C.txt"),
        include_str!("dumps/od-tx1.txt"),
        include_str!("dumps/xxd.txt"),
    ] {
        assert_eq!(shown(dump), Some(40), "{dump}");
    }
}

#[test]
fn ansi_sequences_cannot_swallow_a_credential() {
    assert_eq!(shown(format!("\x1B[{TOKEN}")), Some(40));
    assert_eq!(
        shown(format!("\x1B]8;;http://127.0.0.1/{TOKEN}\x1B\\link")),
        Some(40)
    );
    for colour in [
        "\\u001b[1m",
        "\\x1b[1m",
        "\\033[1m",
        "\\u{1b}[1m",
        "?[1m",
        "\x1B]0;title\x07",
    ] {
        assert_eq!(
            shown(super::transforms::every(5, colour, TOKEN)),
            Some(40),
            "{colour:?}"
        );
    }
}

#[test]
fn short_credentials_are_found_whole_with_little_evidence() {
    let found = credential("80417263", 3.32)
        .find_in(r#"{"code":80417263}"#)
        .unwrap();
    assert_eq!((found.extent, found.bits.round()), (Extent::Whole, 27.0));
    for value in ["a \t\\\"%7 ", "?a| ?b| ", "\tq?\r7|Z "] {
        let found = credential(value, 6.0).find_in(super::transforms::json(value));
        assert_eq!(
            found.map(|found| (found.extent, found.shown)),
            Some((Extent::Whole, 8)),
            "{value:?}"
        );
    }
}

#[test]
fn secrets_that_share_a_run_are_each_reported() {
    let [long, inner, overlapping] = [TOKEN, &TOKEN[10..30], &format!("{}k2Pz8wLq", &TOKEN[20..])]
        .map(|value| credential(value, 5.95));
    let found = watching([&long, &inner, &overlapping]).scan(TOKEN.as_bytes());
    let facts: Vec<_> = found
        .iter()
        .map(|found| (found.secret.index(), found.extent, found.shown))
        .collect();
    assert_eq!(
        facts,
        [
            (0, Extent::Whole, 40),
            (1, Extent::Whole, 20),
            (2, Extent::Part, 20)
        ]
    );
    assert!(found[0].outranks(&found[1]) && found[1].outranks(&found[2]));
    assert!(!found[0].outranks(&found[0]));
}

#[test]
fn an_excerpt_keeps_whole_characters_and_the_ends_of_a_long_match() {
    let value: String = ('\u{4E00}'..).take(100).collect();
    let text = format!("{}.{value}.{}", "é".repeat(50), "é".repeat(50));
    let found = credential(&value, 14.0).find_in(&text).unwrap();
    assert_eq!(found.at, 101..401);
    assert_eq!(found.excerpt.before, format!("{}.", "é".repeat(50)));
    assert_eq!(
        found.excerpt.matched,
        format!("{}…{}", &value[..96], &value[204..])
    );
    assert_eq!(found.excerpt.after, format!(".{}", "é".repeat(30)));
}

#[test]
fn an_encoded_match_is_located_in_the_bytes_as_written() {
    let found =
        credential("a/b\"c%41d&e", 6.0).find_in(r#"{"url":"\/x?k=a%2Fb%22c%2541d%26e&v=1"}"#);
    assert_eq!(found.unwrap().excerpt.matched, "a%2Fb%22c%2541d%26e");
}

#[test]
fn the_end_of_a_nested_escape_is_no_character_of_a_secret() {
    // Each ends in the character that the secret has before `Qm7v`.
    for escape in [
        "%22",
        "%2522",
        "%252522",
        r"\n",
        r"\\n",
        r"\\\\n",
        "%5Cn",
        r"\\u0022",
        r"\u001b[0m",
        "\x1B[38;2;255;128;100m",
    ] {
        let credential = credential(&format!("k9{}{TOKEN}", &escape[escape.len() - 1..]), 5.95);
        for len in [7, 12] {
            let found = credential.find_in(format!("got {escape}{}^", &TOKEN[..len]));
            let part = (len >= 8).then_some(3..3 + len);
            assert_eq!(found.map(|found| found.chars), part, "{escape:?}");
        }
    }
}

#[test]
fn a_secret_s_own_escape_character_swallows_nothing() {
    let credential = credential(&format!("k9Pw\x1B7{TOKEN}"), 5.95);
    let found = credential.find_in(credential.quote(4..13));
    assert_eq!(found.map(|found| found.chars), Some(4..13));
}

#[test]
fn the_start_of_an_entity_is_no_character_of_a_secret() {
    let found = credential("Qm7vT2xL&ampRwKd", 5.95).find_in("got Qm7vT2xL&amp;^");
    assert_eq!(found.map(|found| found.chars), Some(0..9));
}

#[test]
fn a_part_is_found_within_a_terminal_link() {
    let link = format!("\x1B]8;;/{}\x1B\\link", &TOKEN[..8]);
    assert_eq!(shown(link), Some(8));
}

#[test]
fn an_unfinished_terminal_command_swallows_nothing() {
    let coloured = super::transforms::every(5, "\x1B[1m", TOKEN);
    assert_eq!(shown(format!("\x1B]{coloured}")), Some(40));
    // Read at a wrong alignment, this holds ESC ].
    let value = "EMKsbDeCAn1s6kJA3gCPtfxxNq8MeyBhUEYPCvJ5MkPWrJxINERtQpiY4lKnVQHCtUcUjLTxAQD1xJXNey3EvWAihBen/PASSq1c";
    let coloured = super::transforms::every(13, "\x1B[0m\x1B[38;5;208m", &format!("^{value}^"));
    let found = credential(value, 6.0).find_in(format!("x{}", BASE64_URL_SAFE.encode(coloured)));
    assert_eq!(found.map(|found| found.extent), Some(Extent::Whole));
}

/// Found by fuzzing.
#[test]
fn a_secret_that_starts_with_a_row_is_found_after_a_longer_row() {
    let long = format!("{}1", "U".repeat(99));
    for value in [
        &long,
        "44444\0\0\0",
        "ZZ\0\0\0\0\0\0\u{1}t",
        "UUUUUUUUUUUUUUUUUUUUUUUU\u{7}1",
    ] {
        let found = credential(value, 5.95).find_in(format!("{}{value}", &value[..1]));
        assert_eq!(
            found.map(|found| found.extent),
            Some(Extent::Whole),
            "{value:?}"
        );
    }
}

#[test]
fn what_every_key_of_a_vendor_has_is_no_evidence() {
    let key = format!("pre-{}PUBLICxx{}", &TOKEN[..20], &TOKEN[20..]);
    let mut detector = Detector::default();
    detector.watch(&Secret::new(&key, 4..52, 5.95).with_infix(&key, 24..32));
    let shown = |text: &str| detector.scan(text.as_bytes()).pop().map(|it| it.shown);
    assert_eq!(shown(&key), Some(40));
    assert_eq!(shown(&key[..11]), None);
    assert_eq!(shown(&key[21..36]), None);
    assert_eq!(shown(&key[20..36]), Some(8));
}

#[test]
fn padding_beside_a_short_credential_does_not_hide_it_in_base64() {
    let pin = credential("80417263", 3.32);
    for (before, after) in (0..12).flat_map(|before| (0..12).map(move |after| (before, after))) {
        let padded = [&b"\xFF"[..], &vec![0; before], b"80417263", &vec![0; after]].concat();
        let found = pin.find_in(BASE64_STANDARD.encode(padded));
        let extent = found.map(|it| it.extent);
        assert_eq!(extent, Some(Extent::Whole), "{before} and {after} zeros");
    }
}
