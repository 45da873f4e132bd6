//! Every transform of a credential, or of a part of one, is found and measured.

use base64::prelude::*;
use proptest::array::uniform3;
use proptest::prelude::{Just, any};
use proptest::sample::{Index, select};
use rand::prelude::*;

use super::samples::{Shape, logs};
use super::transforms::*;
use super::{both, for_each_shape, places, watching};
use crate::detect::Extent;

#[test]
fn a_whole_credential_is_found_in_every_encoding_at_every_length() {
    for_each_shape(2, Just(()), |shape, (), rng| {
        for len in [8, 9, 40, 300] {
            let credential = shape.generate(len, rng);
            for transform in ENCODINGS.iter().chain(LISTINGS).chain([&MOJIBAKE]) {
                let encoded = (transform.apply)(&format!("^{}^", credential.value));
                let text = format!("{}{encoded}\n{}", logs(200, rng), logs(200, rng));
                let found = credential
                    .find_in(&text)
                    .map(|found| (found.extent, found.chars));
                let whole = Some((Extent::Whole, credential.secret_chars()));
                assert_eq!(found, whole, "{transform:?} of {credential:?}: {encoded}");
            }
        }
    });
}

#[test]
fn the_shortest_fragment_is_found_in_every_encoding_with_its_exact_place() {
    for_each_shape(
        8,
        places(ENCODINGS.len() + LISTINGS.len() + 1),
        |shape, places, rng| {
            let credential = shape.generate(100, rng);
            for (transform, place) in ENCODINGS
                .iter()
                .chain(LISTINGS)
                .chain([&MOJIBAKE])
                .zip(places)
            {
                let chars = credential.fragment(40.0, place);
                let text = (transform.apply)(&credential.quote(chars.clone()));
                let found = credential
                    .find_in(&text)
                    .map(|found| (found.extent, found.shown, found.chars));
                let part = Some((Extent::Part, chars.len(), chars));
                assert_eq!(found, part, "{transform:?} of {credential:?}: {text}");
            }
        },
    );
}

#[test]
fn encodings_are_seen_through_three_deep() {
    for_each_shape(
        40,
        (uniform3(select(ENCODINGS)), any::<Index>()),
        |shape, (layers, place), rng| {
            let credential = shape.generate(100, rng);

            for chars in [credential.fragment(40.0, place), credential.secret_chars()] {
                let quote = credential.quote(chars.clone());
                let text = layers
                    .iter()
                    .fold(quote, |text, layer| (layer.apply)(&text));
                let found = credential.find_in(&text).map(|found| found.chars);
                assert_eq!(found, Some(chars), "{layers:?} of {credential:?}: {text}");
            }
        },
    );
}

#[test]
fn listings_nest_with_encodings_in_both_orders() {
    for_each_shape(10, both(LISTINGS, ENCODINGS), |shape, layers, rng| {
        let credential = shape.generate(60, rng);

        let text = layers
            .iter()
            .fold(credential.value.clone(), |text, layer| (layer.apply)(&text));
        let found = credential.find_in(&text).map(|found| found.extent);
        assert_eq!(
            found,
            Some(Extent::Whole),
            "{layers:?} of {credential:?}: {text}"
        );
    });
}

#[test]
fn wraps_and_colours_hide_nothing_inside_or_outside_an_encoding() {
    for_each_shape(
        30,
        (both(LAYOUTS, ENCODINGS), 0..19_usize),
        |shape, (layers, indent), rng| {
            let credential = shape.generate(100, rng);

            let quote = format!("{}^{}^", "-".repeat(indent), credential.value);
            let text = layers
                .iter()
                .fold(quote, |text, layer| (layer.apply)(&text));
            let found = credential.find_in(&text).map(|found| found.extent);
            assert_eq!(
                found,
                Some(Extent::Whole),
                "{layers:?} of {credential:?}: {text}"
            );
        },
    );
}

#[test]
fn a_fragment_is_found_across_a_wrap() {
    for_each_shape(10, any::<Index>(), |shape, place, rng| {
        let credential = shape.generate(100, rng);
        let chars = credential.fragment(60.0, place);
        let text = every(
            chars.len().div_ceil(2),
            " │\n│ ",
            &credential.text(chars.clone()),
        );
        let found = credential
            .find_in(&text)
            .map_or(0, |found| found.chars.len());
        assert!(
            found >= 8.max(chars.len() - 3),
            "{found} of {credential:?}: {text}"
        );
    });
}

#[test]
fn a_change_of_case_hides_nothing_inside_or_outside_an_escape() {
    let escapes = ENCODINGS
        .iter()
        .filter(|t| ["JSON", "ASCII JSON", "form", "hex"].contains(&t.name));
    for_each_shape(4, places(CASES.len()), |shape, places, rng| {
        let credential = shape.generate(100, rng);
        for (case, place) in CASES.iter().zip(places) {
            let chars = credential.fragment(48.0, place);
            let text = (case.apply)(&credential.quote(chars.clone()));
            let found = credential.find_in(&text).map(|found| found.chars);
            assert_eq!(found, Some(chars), "{case:?} of {credential:?}: {text}");

            for layers in escapes
                .clone()
                .flat_map(|escape| [[case, escape], [escape, case]])
            {
                if layers[0].name == "hex" || shape == Shape::Latin {
                    continue;
                }
                let text = (layers[1].apply)(&(layers[0].apply)(&credential.value));
                let found = credential.find_in(&text).map(|found| found.extent);
                assert_eq!(
                    found,
                    Some(Extent::Whole),
                    "{layers:?} of {credential:?}: {text}"
                );
            }
        }
    });
}

#[test]
fn utf16_is_found_amid_random_bytes_and_inside_base64() {
    for_each_shape(
        6,
        (any::<Index>(), 0..2_usize, 1000..1003),
        |shape, (place, order, noise), rng| {
            let credential = shape.generate(100, rng);
            for chars in [credential.fragment(48.0, place), credential.secret_chars()] {
                let order = [u16::to_le_bytes, u16::to_be_bytes][order];
                let mut bytes: Vec<u8> = (0..noise).map(|_| rng.random()).collect();
                bytes.extend(
                    credential
                        .quote(chars.clone())
                        .encode_utf16()
                        .flat_map(order),
                );
                bytes.extend((0..1000).map(|_| rng.random::<u8>()));
                for text in [BASE64_STANDARD.encode(&bytes).into_bytes(), bytes] {
                    let found = credential.find_in(text).map(|found| found.chars);
                    assert_eq!(found, Some(chars.clone()), "{credential:?}");
                }
            }
        },
    );
}

#[test]
fn one_binary_gap_is_not_called_utf16() {
    let credential = Shape::Base62.generate(40, &mut StdRng::seed_from_u64(1));
    let (head, tail) = credential.value.split_at(30);
    let found = credential
        .find_in(format!("{head}\0\0\0\x05{tail}"))
        .unwrap();
    assert_eq!(found.form.to_string(), "split by binary data");
}

#[test]
fn utf16_is_found_in_both_byte_orders_and_alignments() {
    for_each_shape(10, places(2), |shape, places, rng| {
        let credential = shape.generate(100, rng);
        for (order, place) in [u16::to_le_bytes, u16::to_be_bytes].into_iter().zip(places) {
            for chars in [credential.fragment(40.0, place), credential.secret_chars()] {
                let mut bytes = logs(1, rng).into_bytes();
                bytes.extend(
                    credential
                        .quote(chars.clone())
                        .encode_utf16()
                        .flat_map(order),
                );
                let found = credential
                    .find_in(&bytes)
                    .unwrap_or_else(|| panic!("{credential:?}"));
                assert_eq!(
                    (found.chars, found.form.to_string()),
                    (chars, "UTF-16".into())
                );
            }
            let bytes: Vec<u8> = credential.value.encode_utf16().flat_map(order).collect();
            for text in [
                bytes.escape_ascii().to_string(),
                format!("{bytes:?}"),
                BASE64_STANDARD.encode(&bytes),
            ] {
                let found = credential.find_in(&text).map(|found| found.extent);
                assert_eq!(found, Some(Extent::Whole), "{credential:?}: {text}");
            }
        }
    });
}

#[test]
fn replaced_and_trimmed_characters_leave_a_credential_whole() {
    for_each_shape(10, select(&[8, 40, 200]), |shape, len, rng| {
        if matches!(shape, Shape::Cyrillic | Shape::Cjk | Shape::Emoji) {
            return;
        }
        let len = if shape == Shape::Latin { 40 } else { len };
        let credential = shape.generate(len, rng);
        for mark in ["?", "\u{FFFD}", " ", ""] {
            let unusual = |c: char| c.is_control() || !c.is_ascii();
            let text = escape_chars(credential.value.trim(), |c| unusual(c).then(|| mark.into()));
            let found = credential.find_in(&text).map(|found| found.extent);
            assert_eq!(found, Some(Extent::Whole), "{credential:?}: {text}");
        }
    });
}

#[test]
fn the_longest_credentials_are_found_whole() {
    let rng = &mut StdRng::seed_from_u64(1);
    for (shape, len) in [
        (Shape::Pem, 14_336),
        (Shape::Punctuation, 14_336),
        (Shape::Base62, 65_536),
    ] {
        let credential = shape.generate(len, rng);
        let detector = watching([&credential]);
        for transform in ENCODINGS.iter().step_by(3) {
            let text = logs(20_000, rng) + &(transform.apply)(&credential.value);
            let found = detector
                .scan(text.as_bytes())
                .pop()
                .map(|found| (found.extent, found.shown));
            assert_eq!(
                found,
                Some((Extent::Whole, len)),
                "{transform:?} of {shape:?}"
            );
        }
    }
}

#[test]
fn a_form_names_what_was_done() {
    let rng = &mut StdRng::seed_from_u64(2);
    let mut credential = Shape::Base62.generate(100, rng);
    credential
        .value
        .insert_str(credential.secret.start + 50, "\"é/");
    credential.secret.end = credential.value.len();
    for transform in [ENCODINGS, LISTINGS, LAYOUTS, CASES, &[MOJIBAKE]].concat() {
        let found = credential
            .find_in((transform.apply)(&credential.value))
            .unwrap();
        assert_eq!(found.form.to_string(), transform.form, "{transform:?}");
    }
    let nested = BASE64_STANDARD.encode(json(&credential.value));
    assert_eq!(
        credential.find_in(nested).unwrap().form.to_string(),
        "escaped, then base64"
    );
    assert_eq!(
        credential
            .find_in(&credential.value)
            .unwrap()
            .form
            .to_string(),
        "verbatim"
    );
}
