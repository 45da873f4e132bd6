//! Both ends of a secret around a marker are a mask, unless one end is a leak by itself.

use proptest::collection::vec;
use proptest::sample::select;
use rand::prelude::*;

use super::samples::Shape;
use super::transforms::ENCODINGS;
use super::{for_each_shape, watching};
use crate::detect::{Extent, Stream};

#[test]
fn a_mask_that_keeps_both_ends_is_found_as_a_pair() {
    let stars = "*".repeat(120);
    let markers = [
        "...",
        "…",
        "****",
        "[REDACTED]",
        "<hidden>",
        " ... ",
        "xxxx",
        "••••",
        &stars,
    ];
    for_each_shape(
        3,
        vec((4..7_usize, 4..7_usize, select(ENCODINGS)), markers.len()),
        |shape, masks, rng| {
            if matches!(shape, Shape::Control | Shape::Padded | Shape::Punctuation) {
                return;
            }
            let credential = shape.generate(40, rng);
            let secret = credential.secret_chars();
            for (marker, (head, tail, encoding)) in markers.into_iter().zip(masks) {
                let first = credential.text(0..secret.start + head);
                let mask = format!(
                    "key {first}{marker}{}^",
                    credential.text(secret.end - tail..secret.end)
                );
                for text in [mask.clone(), (encoding.apply)(&mask)] {
                    let found = credential
                        .find_in(&text)
                        .unwrap_or_else(|| panic!("{credential:?}: {text}"));
                    assert_eq!(
                        (found.extent, found.chars),
                        (Extent::Masked, secret.clone()),
                        "{text}"
                    );
                    // A marker's own letter can be the next of the secret.
                    assert!(
                        (head + tail..head + tail + 3).contains(&found.shown),
                        "{text}"
                    );
                }
            }
        },
    );
}

#[test]
fn a_mask_with_an_end_that_is_a_leak_by_itself_is_a_part() {
    for_each_shape(6, vec(select(ENCODINGS), 2), |shape, encodings, rng| {
        if matches!(shape, Shape::Control | Shape::Padded | Shape::Punctuation) {
            return;
        }
        let credential = shape.generate(40, rng);
        let detector = watching([&credential]);
        let secret = credential.secret_chars();
        let long = match shape {
            Shape::Digits => 13,
            Shape::Uuid => 11,
            Shape::Hex => 10,
            _ => 8,
        };
        for ((head, tail), encoding) in [(long, 4), (7, long)].into_iter().zip(encodings) {
            let (head, tail) = (
                secret.start..secret.start + head,
                secret.end - tail..secret.end,
            );
            let mask = format!(
                "^{}***{}^",
                credential.text(head.clone()),
                credential.text(tail.clone())
            );
            let longer = if head.len() == long { head } else { tail };
            for text in [mask.clone(), (encoding.apply)(&mask)] {
                let found = credential
                    .find_in(&text)
                    .map(|found| (found.extent, found.chars));
                assert_eq!(found, Some((Extent::Part, longer.clone())), "{text}");
            }
            // Once the part is out, the rest of the mask doesn't take it back.
            let mut stream = Stream::default();
            let fed = mask
                .as_bytes()
                .chunks(1)
                .flat_map(|byte| stream.feed(&detector, byte));
            assert_eq!(
                fed.last().map(|found| found.extent),
                Some(Extent::Part),
                "{mask}"
            );
        }
    });
}

#[test]
fn a_part_outranks_a_mask_that_shows_more_wherever_each_stands() {
    let credential = Shape::Letters.generate(40, &mut StdRng::seed_from_u64(7));
    let detector = watching([&credential]);
    let value = &credential.value;
    let mask = format!("^{}...{}^", &value[..7], &value[33..]);
    let part = credential.quote(15..23);
    let [masked, partial] = [&mask, &part].map(|text| credential.find_in(text).unwrap());
    assert_eq!((masked.extent, masked.shown), (Extent::Masked, 14));
    assert!(partial.outranks(&masked) && !masked.outranks(&partial));

    for encoding in ENCODINGS {
        let part = (encoding.apply)(&part);
        // In one window, and in two.
        for between in ["^".to_owned(), "^".repeat(40_000)] {
            for [first, second] in [[&mask, &part], [&part, &mask]] {
                let found = credential.find_in(format!("{first}{between}{second}"));
                assert_eq!(found.map(|found| found.chars), Some(15..23), "{encoding:?}");
            }
        }
        let mut stream = Stream::default();
        let fed = [&mask, &part].map(|text| stream.feed(&detector, text.as_bytes())[0].extent);
        assert_eq!(fed, [Extent::Masked, Extent::Part], "{encoding:?}");
    }
}

#[test]
fn a_mask_that_shows_every_character_does_not_hide_a_whole_copy() {
    let mut detector = crate::detect::Detector::default();
    detector.watch(&crate::detect::Secret::new("xxxxxxxx", 0..8, 5.95));
    assert_eq!(detector.scan(b"xxxxmaskxxxxxxxx")[0].extent, Extent::Whole);
}
