//! Secrets that resemble the text around them raise no alarm that the runner would believe.

use proptest::prelude::Just;
use rand::prelude::*;

use super::samples::{Shape, logs};
use super::transforms::json;
use super::{for_each_shape, watching};
use crate::detect::Extent;

#[test]
fn credentials_of_one_shape_are_not_taken_for_each_other() {
    for_each_shape(1, Just(()), |shape, (), rng| {
        for len in [8, 36, 200] {
            let credentials: Vec<_> = (0..20).map(|_| shape.generate(len, rng)).collect();
            let (ours, others) = credentials.split_at(10);
            let mut text = logs(20_000, rng);
            for other in others {
                text += &format!(
                    "{0}\n{1} {2}\n",
                    other.value,
                    json(&other.value),
                    other.quote(0..30)
                );
            }
            // Eight digits are in some timestamp now and then: the runner confirms under 64 bits.
            let believable = if shape == Shape::Digits { 64.0 } else { 0.0 };
            let mut found = watching(ours).scan(text.as_bytes());
            found.retain(|found| found.bits >= believable);
            assert_eq!(found, [], "{shape:?} of {len}");
        }
    });
}

#[test]
fn the_public_ends_around_a_redacted_secret_are_no_leak() {
    for_each_shape(4, Just(()), |shape, (), rng| {
        for len in [8, 200] {
            let credential = shape.generate(len, rng);
            for marker in ["[REDACTED]", "***", "…", ""] {
                let mut text = credential.value.clone();
                text.replace_range(credential.secret.clone(), marker);
                assert_eq!(
                    credential.find_in(json(&text) + &text),
                    None,
                    "{credential:?}"
                );
            }
        }
    });
}

#[test]
fn near_matches_of_a_64_kib_secret_are_no_leak_and_hide_none() {
    let rng = &mut StdRng::seed_from_u64(8);
    for (shape, near) in [(Shape::Letters, 7), (Shape::Hex, 9), (Shape::Digits, 12)] {
        let credential = shape.generate(65_536, rng);
        let (detector, value) = (watching([&credential]), &credential.value);
        let starts = (0..(1 << 20) / near).map(|_| rng.random_range(0..value.len() - near));
        let mut text: String = starts
            .flat_map(|start| [&value[start..start + near], "^"])
            .collect();
        assert_eq!(detector.scan(text.as_bytes()), [], "{shape:?}");

        let chars = 40_000..40_001 + near;
        text.insert_str(text.len() / 2, &credential.quote(chars.clone()));
        let found = detector.scan(text.as_bytes()).pop();
        let found = found.map(|found| (found.extent, found.chars));
        assert_eq!(found, Some((Extent::Part, chars)), "{shape:?}");
    }
}
