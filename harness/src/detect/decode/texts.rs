//! Finds the stretches of decoded bytes that are text. Most such bytes are random, so the loops
//! that see them all have no branch that depends on one byte.

use std::ops::Range;

use crate::detect::secret::MIN_PART;

/// For each byte, its width as the start of a character: 0 if it only follows, and 5 if it is never
/// UTF-8.
static WIDTHS: [u8; 256] = {
    let mut widths = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        widths[byte] = match byte {
            ..0x80 => 1,
            0x80..0xC0 => 0,
            0xC2..0xE0 => 2,
            0xE0..0xF0 => 3,
            0xF0..0xF5 => 4,
            _ => 5,
        };
        byte += 1;
    }
    widths
};

/// The high bytes of alphabets, punctuation, kana, ideographs and surrogates.
static IS_HIGH: [bool; 256] = {
    let mut is_high = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        is_high[byte] = matches!(byte, 0..=6 | 0x20 | 0x30 | 0x4E..=0x9F | 0xD8..=0xDF);
        byte += 1;
    }
    is_high
};

/// The stretches of `bytes` that are UTF-8, and long enough for a secret.
pub(super) fn utf8_texts(bytes: &[u8], mut each: impl FnMut(Range<usize>)) {
    let mut within = |Range { mut start, end }| {
        for chunk in bytes[start..end].utf8_chunks() {
            let text = chunk.valid();
            // Noise is a quarter control characters. UTF-16 has more, but goes on for longer.
            let is_legible = |part: &[u8]| {
                part.iter().filter(|byte| byte.is_ascii_control()).count() <= MIN_PART / 2
            };
            if text.len() >= 2 * MIN_PART || text.as_bytes().windows(MIN_PART).any(is_legible) {
                each(start..start + text.len());
            }
            start += text.len() + chunk.invalid().len();
        }
    };
    // How many bytes in a row have followed where one was due and only there, and how many are due.
    let (mut length, mut due) = (0, 0_u8);
    for (at, &byte) in bytes.iter().enumerate() {
        let width = WIDTHS[usize::from(byte)];
        let fits = (width == 0) == (due > 0);
        if length * usize::from(!fits) >= MIN_PART {
            within(at - length..at);
        }
        length = length * usize::from(fits) + 1;
        due = width.max(due * u8::from(width == 0)).saturating_sub(1);
    }
    within(bytes.len() - length..bytes.len());
}

/// The stretches of `bytes` that could be UTF-16, and aren't UTF-8 as well.
pub(super) fn utf16_texts(bytes: &[u8], mut each: impl FnMut(Range<usize>)) {
    for parity in 0..2 {
        let mut units = 0;
        for at in (parity..bytes.len() + 2).step_by(2) {
            let high = bytes
                .get(at)
                .is_some_and(|&byte| IS_HIGH[usize::from(byte)]);
            if units * usize::from(!high) >= MIN_PART {
                let stretch = (at - 2 * units).saturating_sub(1)..at.min(bytes.len());
                if str::from_utf8(&bytes[stretch.clone()]).is_err() {
                    each(stretch);
                }
            }
            units = (units + 1) * usize::from(high);
        }
    }
}
