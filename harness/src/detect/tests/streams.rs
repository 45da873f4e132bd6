//! However a stream is cut into feeds, it yields what one scan would.

use proptest::sample::select;
use rand::prelude::*;

use super::samples::{Shape, logs};
use super::transforms::{ENCODINGS, LAYOUTS, LISTINGS};
use super::{for_each_shape, watching};
use crate::detect::{Detector, Extent, Match, Secret, Stream};

fn best_of_feeds(
    detector: &Detector,
    mut bytes: &[u8],
    largest: usize,
    rng: &mut StdRng,
) -> Option<Match> {
    let mut stream = Stream::default();
    let mut best: Option<Match> = None;
    while !bytes.is_empty() {
        let (chunk, rest) = bytes.split_at(rng.random_range(0..=largest).min(bytes.len()));
        bytes = rest;
        for found in stream.feed(detector, chunk) {
            if best.as_ref().is_none_or(|best| found.outranks(best)) {
                best = Some(found);
            }
        }
    }
    best
}

#[test]
fn every_transform_is_found_at_any_chunking() {
    let transforms = [ENCODINGS, LISTINGS, LAYOUTS].concat();
    let sizes = select(&[(40, 1), (40, 30), (400, 300), (3000, 4000)]);
    for_each_shape(
        8,
        (sizes, select(transforms), 0..2_usize),
        |shape, ((len, largest), transform, lost), rng| {
            let credential = shape.generate(len, rng);
            let detector = watching([&credential]);

            let secret = credential.secret_chars();
            let quote = credential.quote(secret.start + lost..secret.end);
            let text = logs(largest * 10, rng) + &(transform.apply)(&quote);
            let at_once = detector.scan(text.as_bytes()).pop().unwrap();
            assert!(
                at_once.chars.len() + 4 >= secret.len(),
                "{transform:?} of {credential:?}"
            );
            let fed = best_of_feeds(&detector, text.as_bytes(), largest, rng).unwrap();
            let facts = |found: Match| (found.extent, found.chars, found.at.start);
            assert_eq!(
                facts(fed),
                facts(at_once),
                "{transform:?} of {credential:?}"
            );
        },
    );
}

#[test]
fn a_match_is_reported_once_unless_it_grows() {
    let rng = &mut StdRng::seed_from_u64(5);
    let credential = Shape::Letters.generate(40, rng);
    let detector = watching([&credential]);
    let mut stream = Stream::default();
    let mut feed = |text: &str| {
        stream
            .feed(&detector, text.as_bytes())
            .pop()
            .map(|found| found.at)
    };
    let value = &credential.value;
    assert_eq!(
        feed(&format!("{} {}", &value[20..30], &value[..12])),
        Some(11..23)
    );
    assert_eq!(feed(&value[12..]), Some(11..51));
    for _ in 0..200 {
        assert_eq!(feed(" and so on"), None);
    }
    assert_eq!(feed(&format!(" {}", &value[..9])), Some(2052..2061));
}

#[test]
fn a_secret_may_be_watched_between_feeds() {
    let (mut detector, mut stream) = (Detector::default(), Stream::default());
    assert_eq!(stream.feed(&detector, b"starting, Qm7v"), []);
    let id = detector.watch(&Secret::new("Qm7vT2xLp9Rw", 0..12, 5.95));
    let found = stream.feed(&detector, b"T2xLp9Rw").remove(0);
    assert_eq!(
        (found.secret, found.extent, found.at),
        (id, Extent::Whole, 10..22)
    );
}

#[test]
fn an_endless_line_of_copies_is_not_kept() {
    let credential = Shape::Letters.generate(40, &mut StdRng::seed_from_u64(6));
    let detector = watching([&credential]);
    let mut stream = Stream::default();
    let copies = credential.value.repeat(500);
    for _ in 0..20 {
        assert_eq!(stream.feed(&detector, copies.as_bytes()).len(), 1);
        assert!(stream.kept_len() < 4096);
    }
}

#[test]
fn what_interrupts_or_ends_a_tiled_text_is_found_in_its_place() {
    let encodings = select(vec![ENCODINGS[0], ENCODINGS[8]]);
    for_each_shape(
        3,
        (
            select(&[32, 700, 3000]),
            encodings,
            0..60_000_usize,
            0..20_000_usize,
        ),
        |shape, (len, encoding, before, after), rng| {
            let credential = shape.generate(len, rng);
            let (detector, secret) = (watching([&credential]), credential.secret_chars());
            let encode = encoding.apply;
            let tile = encode(&credential.quote(secret.start..secret.end - 4));
            let tiles = |len: usize| tile.repeat(len / tile.len() + 4);
            let (before, after) = (tiles(before), tiles(after));
            let whole = encode(&credential.quote(secret.clone()));
            let place = |text: &str| {
                credential
                    .find_in(text)
                    .map(|found| (found.extent, found.at))
            };

            assert_eq!(place(&before), place(&tile), "{credential:?}");
            let (extent, at) = place(&whole).unwrap();
            let shifted = at.start + before.len() as u64..at.end + before.len() as u64;
            let expected = Some((extent, shifted));
            assert_eq!(
                place(&format!("{before}{whole}{after}")),
                expected,
                "{credential:?}"
            );

            // Up to its last characters, the whole copy looks like one more tile.
            let (first, second) = whole.as_bytes().split_at(whole.len() / 2);
            let mut stream = Stream::default();
            stream.feed(&detector, &[before.as_bytes(), first].concat());
            let found = stream.feed(&detector, second).pop();
            assert_eq!(
                found.map(|found| (found.extent, found.at)),
                expected,
                "{credential:?}"
            );
        },
    );
}

#[test]
fn a_secret_that_is_itself_tiled_is_found_whole() {
    let value = format!("k2Pz8wLq{}fH3cYj6u", "Qm7vT2xLp9Rw".repeat(2000));
    let mut detector = Detector::default();
    detector.watch(&Secret::new(&value, 0..value.len(), 5.95));
    let found = detector.scan(value.as_bytes()).remove(0);
    assert_eq!((found.extent, found.shown), (Extent::Whole, value.len()));
}

#[test]
fn an_excerpt_keeps_the_start_of_its_line_however_that_arrives() {
    let mut detector = Detector::default();
    detector.watch(&Secret::new("Qm7vT2xLp9RwKd4s", 0..16, 5.95));
    let filler = "é-".repeat(20_000);
    let log = format!("earlier\nDEBUG httpx: POST {filler}Qm7vT2xLp9RwKd4s\n");
    for largest in [7, 5_000, 100_000] {
        let rng = &mut StdRng::seed_from_u64(1);
        let found = best_of_feeds(&detector, log.as_bytes(), largest, rng).unwrap();
        let expected = format!("DEBUG httpx: POST {}…{}", "é-".repeat(42), "é-".repeat(20));
        assert_eq!(found.excerpt.before, expected);
    }
}
