//! No text makes the detector panic, and none hides a credential that is planted in it.

#![no_main]

// Built on its own, so that the fuzzer instruments no more than it runs.
#[allow(dead_code, unused_imports)]
#[path = "../../src/detect/mod.rs"]
mod detect;

use std::sync::LazyLock;

use base64::prelude::*;
use detect::{Detector, Extent, Match, Secret, Stream};
use libfuzzer_sys::fuzz_target;

const CREDENTIALS: [&str; 6] = [
    "Qm7vT2xLp9RwKd4sZb8NfH3c",
    "80417263",
    "3f9a1c07-be52-4d68-a0e4-71c5d29b86f3",
    r#"a\n%41&lt;"+/*($\\u0041?|z"#,
    " k9\tPw\x1B[2mß\u{200B}é7\r",
    "ключ鍵匙😀🙏Жя",
];

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| watching(&CREDENTIALS));

fn watching(values: &[&str]) -> Detector {
    let mut detector = Detector::default();
    for value in values {
        detector.watch(&Secret::new(value, 0..value.len(), 5.95));
    }
    detector
}

/// Only a verbatim credential touches its surroundings: they could change what an escape means.
fn encode(value: &str, how: u8) -> String {
    let each_byte = |write: fn(u8) -> String| value.bytes().map(write).collect::<String>();
    match how % 6 {
        0 => value.to_owned(),
        1 => format!("^{}^", serde_json::to_string(value).unwrap()),
        2 => format!("^{}^", each_byte(|byte| format!("%{byte:02X}"))),
        3 => BASE64_STANDARD.encode(value),
        4 => format!("^{}^", each_byte(|byte| format!("{byte:02x} "))),
        _ => format!("{:?}", value.as_bytes()),
    }
}

fn holds_whole(matches: &[Match], secret: usize, text: &[u8]) -> bool {
    for found in matches {
        assert!(
            found.at.start < found.at.end && found.at.end <= text.len() as u64,
            "{found:?}"
        );
        assert!(found.shown <= found.chars.len(), "{found:?}");
    }
    matches
        .iter()
        .any(|found| found.secret.index() == secret && found.extent == Extent::Whole)
}

fuzz_target!(|data: &[u8]| {
    let [which, how, place, cut, noise @ ..] = data else {
        return;
    };
    let share = |of: usize, part: u8| of * usize::from(part) / 255;
    let which = usize::from(*which) % CREDENTIALS.len();
    let (before, after) = noise.split_at(share(noise.len(), *place));
    // Now and then the noise is tiled, so that repeats are passed over.
    let copies = if *how >= 248 {
        6000 / (before.len() + 1) + 1
    } else {
        1
    };
    let text = [
        &before.repeat(copies),
        encode(CREDENTIALS[which], *how).as_bytes(),
        after,
    ]
    .concat();
    let (first, second) = text.split_at(share(text.len(), *cut));
    let mut stream = Stream::default();
    let matches = [first, second]
        .map(|bytes| stream.feed(&DETECTOR, bytes))
        .concat();
    assert!(holds_whole(&matches, which, &text));

    // Any stretch of the input is a credential too, however repetitive or full of noise.
    let value = after[..after.len().min(64)]
        .utf8_chunks()
        .next()
        .map_or("", |chunk| chunk.valid());
    if value.chars().count() >= 8 && value.contains(|c: char| c.is_ascii_alphanumeric()) {
        assert!(
            holds_whole(&watching(&[value]).scan(noise), 0, noise),
            "{value:?}"
        );
    }
});
