//! Finds the runs of symbols that could be base64, hex or a list of numbers, in one pass.

use std::ops::Range;

use crate::detect::fold::Folded;

/// For each kind of run, its symbols and how many it takes to write 8 bytes.
const KINDS: [(&[u8], usize); 3] = [
    (b"abcdefghijklmnopqrstuvwxyz0123456789+/-_", 11),
    (b"0123456789abcdefx,:-+", 15),
    (b"0123456789,-+", 15),
];

// Each kind has a lane of 16 bits in one word, filled from the bottom as its run grows.
const LANE: usize = 16;
const FIRST_BITS: u64 = 1 | 1 << LANE | 1 << (2 * LANE);
const fn full_bit(kind: usize) -> u64 {
    1 << (kind * LANE + KINDS[kind].1 - 1)
}
const FULL_BITS: u64 = full_bit(0) | full_bit(1) | full_bit(2);
const BASE64_LANE: u64 = (1 << LANE) - 1;

/// The lanes that a symbol keeps alive.
static LANES: [u64; 256] = {
    let mut lanes = [0; 256];
    let mut kind = 0;
    while kind < KINDS.len() {
        let (symbols, min) = KINDS[kind];
        let mut at = 0;
        while at < symbols.len() {
            lanes[symbols[at] as usize] |= ((1 << min) - 1) << (kind * LANE);
            at += 1;
        }
        kind += 1;
    }
    lanes
};

/// Positions among a text's symbols.
pub(super) struct Runs {
    pub base64: Vec<Range<usize>>,
    pub hex: Vec<Range<usize>>,
    pub decimal: Vec<Range<usize>>,
}

pub(super) fn find(text: &Folded<'_>) -> Runs {
    let mut runs: [Vec<Range<usize>>; 3] = Default::default();
    let (mut state, mut last_start) = (0u64, 0);
    for (at, (&symbol, &start)) in text.symbols.iter().zip(&text.starts).enumerate() {
        // One space parts words. Wider gaps may be wraps, and joining too much does no harm.
        let after_space = text.bytes[start.saturating_sub(1) as usize] == b' ';
        let new_word = u64::from(after_space & (start == last_start + 2));
        let carried = state << 1 & !(BASE64_LANE * new_word);
        let next = (carried | FIRST_BITS) & LANES[usize::from(symbol)];
        if (state ^ next) & FULL_BITS != 0 {
            note_edges(&mut runs, state, next, at..text.symbols.len());
        }
        (state, last_start) = (next, start);
    }
    let [base64, hex, decimal] = runs;
    Runs {
        base64,
        hex,
        decimal,
    }
}

/// Opens each run that became long enough at the start of `rest`, and closes each that ended there.
#[cold]
fn note_edges(runs: &mut [Vec<Range<usize>>; 3], before: u64, after: u64, rest: Range<usize>) {
    for (kind, runs) in runs.iter_mut().enumerate() {
        match (
            before & full_bit(kind) != 0,
            after & full_bit(kind) != 0,
            runs.last_mut(),
        ) {
            (false, true, _) => runs.push(rest.start + 1 - KINDS[kind].1..rest.end),
            (true, false, Some(run)) => run.end = rest.start,
            _ => {}
        }
    }
}
