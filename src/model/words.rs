//! Splits names into words. A name counts only by its whole words: `statefulSetName` holds no "state".

/// `TLSReady`, `tls-ready` and `TLS ready` each have two words.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(['-', '_', ' ']).flat_map(|part| {
        let is = |at: usize, case: fn(&u8) -> bool| part.as_bytes().get(at).is_some_and(case);
        let starts_a_word = move |at: &usize| {
            is(*at, u8::is_ascii_uppercase)
                && (is(at - 1, u8::is_ascii_lowercase) || is(at + 1, u8::is_ascii_lowercase))
        };
        let ends = (1..part.len()).filter(starts_a_word).chain([part.len()]);
        ends.scan(0, |start, end| Some(&part[std::mem::replace(start, end)..end]))
    })
}

/// Whether a key such as `example.com/restartedAt` has one of these words, in any case.
pub(crate) fn has_word(key: &str, wanted: &[&str]) -> bool {
    let mut all = key.split(['.', '/']).flat_map(words);
    all.any(|word| wanted.iter().any(|wanted| wanted.eq_ignore_ascii_case(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_word_counts() {
        for key in ["state", "syncState", "SYNC_STATE", "a.io/state-of", "TLSState"] {
            assert!(has_word(key, &["state"]), "{key}");
        }
        for key in ["statefulSetName", "estate", "", "stäte"] {
            assert!(!has_word(key, &["state"]), "{key}");
        }
    }
}
