//! Tells one kind of line from another, whatever its numbers, ids and credentials.

use std::hash::{DefaultHasher, Hash, Hasher};

/// A line starts with the host's own text, and ends with a server's.
const WORDS: usize = 12;
/// A longer run of letters is an id or a credential.
const LONGEST_WORD: usize = 20;

/// Equal for lines that one statement of a host may have written.
pub(super) fn of(line: &[u8]) -> u64 {
    let is_word = |it: &&[u8]| {
        (2..=LONGEST_WORD).contains(&it.len()) && it.iter().all(u8::is_ascii_alphabetic)
    };
    let words = line.split(|it| !it.is_ascii_alphanumeric()).filter(is_word);
    let mut hasher = DefaultHasher::new();
    words.take(WORDS).for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::of;

    #[test]
    fn only_the_words_count() {
        assert_eq!(
            of(b"10:01 c1-a call failed"),
            of(b"10:02 c22-b call failed")
        );
        assert_ne!(
            of(b"10:01 c1-a call failed"),
            of(b"10:01 c1-a breaker open")
        );
    }
}
