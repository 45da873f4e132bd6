//! No text makes the case parser panic, and a case that it accepts survives being saved.

#![no_main]

use libfuzzer_sys::fuzz_target;
use mcpl_conform_suites::Case;

fuzz_target!(|text: &str| {
    if let Ok(case) = Case::from_toml(text) {
        assert_eq!(Case::from_toml(&case.to_toml()), Ok(case));
    }
});
