//! Undoes one layer of encoding, in every way that a text allows.
//!
//! Each family of encodings is undone on its own, because a secret may itself look like an escape of
//! another family. Every decoded byte remembers the bytes that it came from.

mod digits;
mod dump;
mod escapes;
mod radix;
mod rewrite;
mod runs;
mod utf16;

use std::ops::Range;

use super::align::MAX_GAP;
use super::fold::Folded;
use super::found::Step;

/// Stands in for an ANSI sequence: noise that, like a line break, can fall anywhere.
pub(super) const ANSI_GAP: u8 = b'\x0C';
/// Parts unrelated pieces of a decoded text. It is no character, so no secret holds it.
const BARRIER: &str = "\u{FFFF}";
/// How much text is kept on each side of an escape, in a first look.
const MARGIN: usize = 64;

/// How much of the text around escapes a decoder keeps.
#[derive(Clone, Copy)]
pub(super) enum Reach {
    Near,
    All,
}

impl Reach {
    /// How many to keep of `bytes`, which lead away from an escape.
    fn margin_in<'a>(self, mut bytes: impl ExactSizeIterator<Item = &'a u8>) -> usize {
        let all = bytes.len();
        if matches!(self, Reach::All) || all <= MARGIN {
            return all;
        }
        // A row of stars or padding can be long, and still lie within a match.
        let edge = bytes.nth(MARGIN - 1);
        match bytes
            .take(MAX_GAP)
            .take_while(|&byte| Some(byte) == edge)
            .count()
        {
            0..4 => MARGIN,
            row => all.min(2 * MARGIN + row),
        }
    }
}

/// A text with one layer undone.
pub(super) struct Decoded {
    pub step: Step,
    pub bytes: Vec<u8>,
    /// Whether text was left out that a match could go on into.
    pub partial: bool,
    /// In the order of `bytes`.
    pieces: Vec<Piece>,
}

/// Decoded bytes, up to the next piece, and their source.
struct Piece {
    start: u32,
    source: Range<u32>,
    /// Whether they were copied, so that each has a source of its own.
    copied: bool,
}

impl Decoded {
    fn new(step: Step) -> Decoded {
        Decoded {
            step,
            bytes: Vec::new(),
            partial: false,
            pieces: Vec::new(),
        }
    }

    /// The bytes of the outer text that `bytes` were decoded from.
    pub fn source(&self, bytes: Range<usize>) -> Range<usize> {
        let of = |at: usize| {
            let piece = self.piece_at(at);
            let Range { start, end } = piece.source;
            if piece.copied {
                let at = start as usize + (at - piece.start as usize);
                at..at + 1
            } else {
                start as usize..end as usize
            }
        };
        let (first, last) = (of(bytes.start), of(bytes.end - 1));
        first.start.min(last.start)..first.end.max(last.end)
    }

    /// Whether `bytes` stand in the outer text just so.
    pub fn is_copied(&self, bytes: Range<usize>) -> bool {
        let last = self.piece_at(bytes.end - 1);
        last.copied && last.start as usize <= bytes.start
    }

    fn piece_at(&self, at: usize) -> &Piece {
        &self.pieces[self
            .pieces
            .partition_point(|piece| piece.start as usize <= at)
            - 1]
    }

    fn append(&mut self, bytes: &[u8], source: Range<usize>, copied: bool) {
        let source = source.start as u32..source.end as u32;
        self.pieces.push(Piece {
            start: self.bytes.len() as u32,
            source,
            copied,
        });
        self.bytes.extend_from_slice(bytes);
    }

    fn push(&mut self, bytes: &[u8], source: Range<usize>) {
        self.append(bytes, source, false);
    }

    fn push_char(&mut self, c: char, source: Range<usize>) {
        self.push(c.encode_utf8(&mut [0; 4]).as_bytes(), source);
    }

    fn copy(&mut self, text: &[u8], source: Range<usize>) {
        if !source.is_empty() {
            self.append(&text[source.clone()], source, true);
        }
    }

    /// Keeps what comes next, from `at` in the outer text, apart from what came before.
    fn barrier(&mut self, at: usize) {
        if !self.bytes.is_empty() {
            self.push(BARRIER.as_bytes(), at..at + 1);
        }
    }
}

/// Hands `visit` each decoding of `text` that is `wanted` and changes something.
pub(super) fn each(
    text: &Folded<'_>,
    reach: Reach,
    wanted: impl Fn(Step) -> bool,
    mut visit: impl FnMut(&Decoded),
) {
    let mut visit = |decoded: Decoded| {
        if !decoded.bytes.is_empty() {
            visit(&decoded);
        }
    };
    for family in &escapes::FAMILIES {
        if wanted(family.step) {
            visit(rewrite::rewrite(text.bytes, family, reach));
        }
    }
    if wanted(Step::Percent) && escapes::has_form(text.bytes) {
        visit(rewrite::rewrite(text.bytes, &escapes::FORM, reach));
    }
    if [Step::Base64, Step::Hex, Step::Decimal]
        .into_iter()
        .any(&wanted)
    {
        let runs = runs::find(text);
        if wanted(Step::Base64) {
            visit(radix::base64(text, &runs.base64));
        }
        if wanted(Step::Hex) {
            visit(radix::hex(text, &runs.hex));
            visit(dump::rows(text, &runs.hex));
        }
        if wanted(Step::Decimal) {
            visit(radix::decimal(text, &runs.decimal));
        }
    }
    if wanted(Step::Utf16) {
        visit(utf16::decode(text, reach));
    }
}

/// An escape that starts before `at` and takes it in, as `%22` and `%2522` do their last `2`.
pub(super) fn escape_around(text: &[u8], at: usize) -> Option<Range<usize>> {
    (at.saturating_sub(escapes::MAX_NESTED_LEN)..at)
        .filter_map(|start| Some(start..start + escapes::nested_len(&text[start..])?))
        .find(|escape| escape.end > at)
}
