//! Text without a credential yields nothing, and chance doesn't lengthen what is there.

use proptest::prelude::{Strategy, any, proptest};
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use rand::prelude::*;

use super::samples::{Credential, SHAPES, Shape, logs};
use super::transforms::{CASES, ENCODINGS, LAYOUTS, LISTINGS};
use super::{for_each_shape, places, watching};
use crate::detect::Extent;

fn some_of_each_shape(rng: &mut StdRng) -> Vec<Credential> {
    let sizes = SHAPES
        .into_iter()
        .flat_map(|shape| [8, 24, 40, 500].map(|len| (shape, len)));
    sizes.map(|(shape, len)| shape.generate(len, rng)).collect()
}

#[test]
fn logs_noise_and_other_credentials_yield_nothing() {
    let rng = &mut StdRng::seed_from_u64(3);
    let detector = watching(&some_of_each_shape(rng));
    assert_eq!(detector.scan(logs(1 << 20, rng).as_bytes()), []);
    let binary: Vec<u8> = (0..1 << 16).map(|_| rng.random()).collect();
    assert_eq!(detector.scan(&binary), []);
    let others: String = some_of_each_shape(rng)
        .into_iter()
        .map(|other| other.value + " ")
        .collect();
    for transform in [ENCODINGS, LISTINGS, LAYOUTS, CASES].concat() {
        assert_eq!(
            detector.scan((transform.apply)(&others).as_bytes()),
            [],
            "{transform:?}"
        );
    }
}

#[test]
fn seven_characters_or_under_40_bits_yield_nothing_in_any_form() {
    let transforms = [ENCODINGS, LISTINGS, LAYOUTS, CASES].concat();
    for_each_shape(3, places(transforms.len()), |shape, places, rng| {
        let credential = shape.generate(100, rng);
        let secret = credential.secret_chars();
        let len = 7.max((40.0 / credential.bits_per_char).ceil() as usize - 1);
        for (transform, place) in transforms.iter().zip(places) {
            let start = secret.start + place.index(secret.len() - len);
            // The second has the public prefix, which must add nothing.
            for chars in [start..start + len, 0..secret.start + len] {
                // Beside an opener, the text can hold one more character by chance, and verbatim.
                let beside = |at: usize| credential.text(at.saturating_sub(1)..at + 1);
                if (beside(chars.start) + &beside(chars.end)).contains(['\\', '%', '&']) {
                    continue;
                }
                let text = (transform.apply)(&credential.quote(chars));
                assert_eq!(
                    credential.find_in(&text),
                    None,
                    "{transform:?} of {credential:?}"
                );
            }
        }
    });
}

proptest! {
    #![proptest_config(Config { cases: 800, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn chance_lengthens_no_fragment(seed in any::<u64>().no_shrink(), len in select(&[7, 10, 23, 24])) {
        a_neighbour_in_the_other_case_or_beyond_a_gap_lengthens_nothing(seed, len);
    }
}

fn a_neighbour_in_the_other_case_or_beyond_a_gap_lengthens_nothing(seed: u64, len: usize) {
    let credential = Shape::Letters.generate(40, &mut StdRng::seed_from_u64(seed));
    let part = &credential.value[5..5 + len];
    // In one case throughout, it can't be told from a longer fragment whose case was changed.
    if part == part.to_lowercase() || part == part.to_uppercase() {
        return;
    }
    let [before, after] = [4, 5 + len].map(|at| char::from(credential.value.as_bytes()[at]));
    let other_case = |c: char| char::from(c as u8 ^ 0x20);
    let mut texts = vec![format!(
        "{}{part}{}\"...",
        other_case(before),
        other_case(after)
    )];
    for gap in [" ", "\n", "\\n", "\x1B[0m", " | ", "?", "%20"] {
        texts.push(format!("{before}{gap}{part}{gap}{after}"));
    }
    for text in texts {
        let found = credential.find_in(&text).map(|found| found.chars);
        assert_eq!(found, (len >= 8).then_some(5..5 + len), "{text:?}");
    }
}

#[test]
fn ends_without_a_marker_or_shorter_than_four_are_no_mask() {
    let rng = &mut StdRng::seed_from_u64(4);
    for shape in [Shape::Letters, Shape::Digits, Shape::Hex] {
        let credential = shape.generate(40, rng);
        let value = &credential.value;
        let far = format!("... {}", "and so on, ".repeat(10));
        for (head, between, tail) in [
            (4, " ", 4),
            (4, "-", 4),
            (4, ", port ", 4),
            (3, "...", 4),
            (4, "...", 3),
            (4, &far, 4),
        ] {
            let text = format!("{}{between}{}", &value[..head], &value[40 - tail..]);
            assert_eq!(credential.find_in(&text), None, "{text}");
        }
    }
}

#[test]
fn a_secret_of_under_six_characters_is_never_reported() {
    for len in 0..8 {
        let value = "q7Zp2Lm"[..len].to_owned();
        let credential = Credential {
            secret: 0..len,
            value,
            bits_per_char: 5.95,
        };
        let found = credential.find_in("key q7Zp2Lm").map(|found| found.extent);
        assert_eq!(found, (len >= 6).then_some(Extent::Whole));
    }
}

#[test]
fn a_secret_that_was_replaced_throughout_is_no_leak() {
    let value = "пароль12секрет34ключ56".to_owned();
    let credential = Credential {
        secret: 0..value.len(),
        value,
        bits_per_char: 6.0,
    };
    assert_eq!(credential.find_in("??????12??????34????56 123456"), None);
}

#[test]
fn monotonous_text_matches_nothing_even_where_a_secret_is_monotonous_too() {
    let value = format!(
        "Qm7v{}T2xL{}p9Rw{}Kd4s",
        "a".repeat(500),
        "0".repeat(500),
        "ab".repeat(250)
    );
    let credential = Credential {
        secret: 0..value.len(),
        value,
        bits_per_char: 5.95,
    };
    let detector = watching([&credential]);
    for unit in [
        "a", "0", "ab", "\0", "\\", "%25", "&", "A", "00 ", "61", "\n", "\x1B]", "Qm7v...",
    ] {
        assert_eq!(
            detector.scan(unit.repeat(50_000).as_bytes()),
            [],
            "{unit:?}"
        );
    }
    assert_eq!(
        detector.scan(credential.value.as_bytes())[0].extent,
        Extent::Whole
    );
}
