//! Replaces the escapes of one family where they stand, and copies the text between them.

use super::escapes::{Family, Unescaped};
use super::{ANSI_GAP, Decoded, Reach};
use crate::detect::align::MAX_GAP;
use crate::detect::fold::{NOISE, breaks_line, char_at, symbol};
use crate::detect::found::Step;

/// The longest escape that is put together again after a wrap: a surrogate pair.
const MAX_SPLIT_ESCAPE: usize = 12;

pub(super) fn rewrite(text: &[u8], family: &Family, reach: Reach) -> Decoded {
    let margin = reach.margin();
    let mut out = Decoded::new(family.step);
    let mut done = 0;
    for at in memchr::memchr2_iter(family.openers[0], family.openers[1], text) {
        if at < done {
            continue;
        }
        let rest = &text[at..];
        let Some((value, len)) = (family.parse)(rest).or_else(|| across_wrap(rest, family)) else {
            continue;
        };
        let trailing = if out.bytes.is_empty() { 0 } else { margin };
        if at - done > trailing.saturating_add(margin) {
            out.copy(text, done..done + trailing);
            out.barrier(at);
            out.partial = true;
            done = at - margin;
        }
        out.copy(text, done..at);
        done = at + len;
        match value {
            Unescaped::Byte(byte) => out.push(&[byte], at..done),
            Unescaped::Char(c) => out.push_char(c, at..done),
        }
    }
    if !out.bytes.is_empty() {
        let end = text.len().min(done.saturating_add(margin));
        out.copy(text, done..end);
        out.partial |= end < text.len();
    }
    out
}

/// Parses an escape that a line break or an ANSI sequence fell into.
fn across_wrap(text: &[u8], family: &Family) -> Option<(Unescaped, usize)> {
    if matches!(family.step, Step::Ansi | Step::Replaced) {
        return None;
    }
    let mut joined = [0; MAX_SPLIT_ESCAPE];
    let mut ends = [0; MAX_SPLIT_ESCAPE];
    let (mut count, mut at) = (0, 0);
    while count < MAX_SPLIT_ESCAPE && at < text.len().min(MAX_GAP) {
        let gap_start = at;
        while at < text.len().min(MAX_GAP) {
            match char_at(text, at) {
                (c, width) if symbol(c) == NOISE => at += width,
                _ => break,
            }
        }
        let gap = &text[gap_start..at];
        if at == text.len() || !(gap.is_empty() || breaks_line(gap) || gap.contains(&ANSI_GAP)) {
            break;
        }
        (joined[count], ends[count]) = (text[at], at + 1);
        (count, at) = (count + 1, at + 1);
    }
    let (value, len) = (family.parse)(&joined[..count])?;
    Some((value, ends[len - 1]))
}
