//! No line makes the reply parser panic, nor what then reads the reply's JSON as text.

#![no_main]
#![allow(dead_code)]

#[path = "../../src/records/json_text.rs"]
mod json_text;
#[path = "../../src/host/reply.rs"]
mod reply;
/// What `json_text` needs of the model, which is too large to instrument.
mod model {
    pub mod text {
        pub fn keep_ends(text: &str, _: usize, _: usize) -> String {
            text.into()
        }
    }
}

use libfuzzer_sys::fuzz_target;

fuzz_target!(|value: &[u8]| {
    reply::parse(value, &[7]);
    let line = [br#"{"reply":7,"error":"#, value, b"}"].concat();
    if let reply::Line::Reply(_, reply) = reply::parse(&line, &[7]) {
        let text = json_text::unescaped(&reply.value);
        for offset in [0, text.len() / 2, text.len() - 1] {
            let place =
                json_text::position_of(&reply.value, offset).map(|place| place.path_from("error"));
            // Only the quote that closes a lone string lies in nothing.
            assert!(place.is_some() || &text[offset..] == b"\"");
        }
        json_text::has_words(&reply.value);
        json_text::select(&reply.value, ["0".into(), "a".into()]);
    }
});
