//! Decodes bytes written as digits: base64, hex and decimal lists.
//!
//! These read a text's symbols, so wraps and borders are already gone. A run may start anywhere in
//! a byte, so each alignment is tried, and only what then reads as text is kept.

use std::ops::Range;

use super::{ANSI_GAP, Decoded};
use crate::detect::fold::{Folded, breaks_line, utf8_char};
use crate::detect::found::Step;
use crate::detect::secret::{MIN_PART, MIN_WHOLE};

const NOT_A_DIGIT: u8 = 0xFF;

const fn digit_values(alphabets: &[&[u8]]) -> [u8; 256] {
    let mut values = [NOT_A_DIGIT; 256];
    let mut which = 0;
    while which < alphabets.len() {
        let mut value = 0;
        while value < alphabets[which].len() {
            values[alphabets[which][value] as usize] = value as u8;
            value += 1;
        }
        which += 1;
    }
    values
}

static BASE64: [u8; 256] = digit_values(&[
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
]);
/// Digits, and then what parts them in a list.
static HEX: [u8; 256] = digit_values(&[b"0123456789abcdefx,:-+"]);
static DECIMAL: [u8; 256] = digit_values(&[b"0123456789,-+"]);

/// Each run of at least `min` symbols that are in `alphabet` and `joined` to the one before.
fn runs(
    text: &Folded<'_>,
    alphabet: &[u8; 256],
    min: usize,
    joined: impl Fn(usize) -> bool,
    mut each: impl FnMut(Range<usize>),
) {
    let symbols = &text.symbols[..];
    let member = |at: usize| alphabet[usize::from(symbols[at])] != NOT_A_DIGIT;
    let (mut at, mut len) = (0, 0);
    while at < symbols.len() {
        len = (len * usize::from(joined(at)) + 1) * usize::from(member(at));
        at += 1;
        if len == min {
            let start = at - min;
            while at < symbols.len() && member(at) && joined(at) {
                at += 1;
            }
            each(start..at);
            len = 0;
        }
    }
}

/// The digits of one run, and where each starts in the text.
#[derive(Default)]
struct Digits {
    values: Vec<u8>,
    starts: Vec<u32>,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Text,
    Everything,
}

impl Digits {
    fn clear(&mut self) {
        self.values.clear();
        self.starts.clear();
    }

    fn push(&mut self, value: u8, start: u32) {
        self.values.push(value);
        self.starts.push(start);
    }

    /// Decodes digits of `BITS` bits each, after dropping the first `skip` bits.
    fn decode<const BITS: usize>(&mut self, skip: usize, keep: Keep, out: &mut Decoded) {
        let count = (self.values.len() * BITS).saturating_sub(skip) / 8;
        let values = &self.values;
        self.bytes.clear();
        self.bytes.extend((0..count).map(|byte| {
            let (digit, used) = ((skip + byte * 8) / BITS, (skip + byte * 8) % BITS);
            let pair = usize::from(values[digit]) << BITS | usize::from(values[digit + 1]);
            (pair >> (2 * BITS - 8 - used)) as u8
        }));
        let mut emit = |bytes: Range<usize>| {
            let digit = |byte: usize| (skip + byte * 8) / BITS;
            out.barrier(self.starts[digit(bytes.start)] as usize);
            for byte in bytes {
                let (first, last) = (self.starts[digit(byte)], self.starts[digit(byte) + 1]);
                out.push(&[self.bytes[byte]], first as usize..last as usize + 1);
            }
        };
        match keep {
            Keep::Everything if count > 0 => emit(0..count),
            _ => texts(&self.bytes, emit),
        }
    }
}

/// The stretches of `bytes` that could be text with a secret in it.
fn texts(bytes: &[u8], mut each: impl FnMut(Range<usize>)) {
    let (mut start, mut at) = (0, 0);
    while at <= bytes.len() {
        if let Some(c) = utf8_char(&bytes[at..]) {
            at += c.len_utf8();
            continue;
        }
        if at - start >= MIN_PART || (at - start == bytes.len() && at >= MIN_WHOLE) {
            // Noise is a quarter control characters. So is UTF-16, but that goes on for longer.
            let controls = bytes[start..at]
                .iter()
                .filter(|byte| byte.is_ascii_control())
                .count();
            if at - start >= 2 * MIN_PART || controls <= 2 {
                each(start..at);
            }
        }
        at += 1;
        start = at;
    }
}

pub(super) fn base64(text: &Folded<'_>) -> Decoded {
    let mut out = Decoded::new(Step::Base64);
    let mut digits = Digits::default();
    // One space parts words. Wider gaps may be wraps, and joining too much does no harm.
    let joined = |symbol: usize| {
        let start = text.start(symbol);
        let after_space = text.bytes[start.saturating_sub(1)] == b' ';
        !(after_space & (start == text.start(symbol.saturating_sub(1)) + 2))
    };
    runs(text, &BASE64, 10, joined, |run| {
        digits.clear();
        for &start in &text.starts[run] {
            // Masked, since a few letters outside ASCII fold to ones within it.
            digits.push(BASE64[usize::from(text.bytes[start as usize])] & 63, start);
        }
        for skip in [0, 2, 4, 6] {
            digits.decode::<6>(skip, Keep::Text, &mut out);
        }
    });
    out
}

/// Also returns where runs with spaces in them lie, which may be the rows of a dump.
pub(super) fn hex(text: &Folded<'_>) -> (Decoded, Vec<Range<usize>>) {
    let mut out = Decoded::new(Step::Hex);
    let mut spaced = Vec::new();
    let mut digits = Digits::default();
    runs(
        text,
        &HEX,
        2 * MIN_PART - 2,
        |_| true,
        |run| {
            digits.clear();
            let symbols = &text.symbols[run.clone()];
            for (at, (&symbol, &start)) in symbols.iter().zip(&text.starts[run.clone()]).enumerate()
            {
                let value = HEX[usize::from(symbol)];
                let (before, after) = (symbols[at.saturating_sub(1)], symbols.get(at + 1));
                if value >= 16 || (value == 0 && after == Some(&b'x')) {
                    continue;
                }
                // Rust's `{:x?}` writes a TAB as `9`.
                if matches!(before, b',' | b'x') && after == Some(&b',') {
                    digits.push(0, start);
                }
                digits.push(value, start);
            }
            let span = text.span(run);
            let spaces = memchr::memchr_iter(b' ', &text.bytes[span.clone()]).count();
            if spaces >= 4 {
                spaced.push(span);
            }
            // Ids and hashes are everywhere, but bytes set apart are a dump, and may be UTF-16.
            let listed = spaces >= 2 * MIN_PART - 1;
            for skip in [0, 4] {
                digits.decode::<4>(
                    skip,
                    if listed { Keep::Everything } else { Keep::Text },
                    &mut out,
                );
            }
        },
    );
    (out, spaced)
}

pub(super) fn decimal(text: &Folded<'_>) -> Decoded {
    let mut out = Decoded::new(Step::Decimal);
    let mut list: Vec<(u8, Range<usize>)> = Vec::new();
    let mut flush = |list: &mut Vec<(u8, Range<usize>)>| {
        if list.len() >= MIN_WHOLE {
            out.barrier(list[0].1.start);
            list.iter()
                .for_each(|(byte, source)| out.push(&[*byte], source.clone()));
        }
        list.clear();
    };
    runs(
        text,
        &DECIMAL,
        2 * MIN_PART - 2,
        |_| true,
        |run| {
            let symbols = &text.symbols;
            // Between commas, a line break within a number is a wrap.
            let commas = symbols[run.clone()].contains(&b',');
            let goes_on = |at: usize| {
                let gap = text.gap_before(at);
                gap.is_empty() || gap == [ANSI_GAP] || (commas && breaks_line(gap))
            };
            let mut at = run.start;
            while at < run.end {
                let first = at;
                let mut value = 0u32;
                while at < run.end && symbols[at].is_ascii_digit() && (at == first || goes_on(at)) {
                    value = (value * 10 + u32::from(symbols[at] - b'0')).min(256);
                    at += 1;
                }
                if at == first {
                    at += 1;
                } else if let Ok(byte) = u8::try_from(value) {
                    // Java's bytes are signed.
                    let negative = first > 0 && symbols[first - 1] == b'-';
                    list.push((
                        if negative { byte.wrapping_neg() } else { byte },
                        text.span(first..at),
                    ));
                } else {
                    flush(&mut list);
                }
            }
            flush(&mut list);
        },
    );
    out
}
