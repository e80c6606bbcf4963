//! Finds the end of a JSON value as an API server writes it, at twice the speed of a general parser.
//! It gives up on all else, such as white space or a fraction, and leaves the verdict to that parser.

/// The length of the valid value that `text` begins with.
pub(super) fn value_length(text: &[u8]) -> Option<usize> {
    // After a leading 1, a bit for each container that is open: 1 for an object, and 0 for a list.
    let (mut at, mut open) = (0, 1_u64);
    loop {
        match *text.get(at)? {
            b'"' => at = string_end(text, at + 1)?,
            b'{' if *text.get(at + 1)? != b'}' => {
                (at, open) = (key_end(text, at + 1)?, open.checked_mul(2)? | 1);
                continue;
            }
            b'[' if *text.get(at + 1)? != b']' => {
                (at, open) = (at + 1, open.checked_mul(2)?);
                continue;
            }
            b'{' | b'[' => at += 2,
            _ => at += word_length(&text[at..])?,
        }
        at = loop {
            if open == 1 {
                return Some(at);
            }
            match (*text.get(at)?, open & 1) {
                (b',', 1) => break key_end(text, at + 1)?,
                (b',', _) => break at + 1,
                (b'}', 1) | (b']', 0) => (at, open) = (at + 1, open >> 1),
                _ => return None,
            }
        };
    }
}

/// Past its colon.
#[inline(always)]
fn key_end(text: &[u8], at: usize) -> Option<usize> {
    (*text.get(at)? == b'"').then_some(())?;
    let end = string_end(text, at + 1)?;
    (*text.get(end)? == b':').then_some(end + 1)
}

/// From after its opening quote to after its closing one, eight bytes at a time.
#[inline(always)]
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    const EACH: u64 = u64::MAX / 255;
    // Sets the high bit of the first byte that is below the bound, and of none before it.
    let below = |bytes: u64, bound: u8| bytes.wrapping_sub(EACH * u64::from(bound)) & !bytes;
    let equal = |bytes: u64, mark: u8| below(bytes ^ (EACH * u64::from(mark)), 1);
    loop {
        let bytes = u64::from_le_bytes(*text.get(at..)?.first_chunk()?);
        let marks = (equal(bytes, b'"') | equal(bytes, b'\\') | below(bytes, b' ')) & (EACH << 7);
        if marks == 0 {
            at += 8;
            continue;
        }
        at += marks.trailing_zeros() as usize / 8;
        at += match &text[at..] {
            [b'"', ..] => return Some(at + 1),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            [b'\\', b'u', code @ ..] if code.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
    }
}

fn word_length(text: &[u8]) -> Option<usize> {
    let length = text.iter().position(|byte| matches!(byte, b',' | b'}' | b']'))?;
    match &text[..length] {
        b"true" | b"false" | b"null" | b"0" => Some(length),
        [b'1'..=b'9', digits @ ..] => digits.iter().all(u8::is_ascii_digit).then_some(length),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde::de::IgnoredAny;

    use super::*;
    use crate::testing::{any_json, seeded};

    const SAMPLE: &str =
        r#"{"a":[1,20,true,false,null,0,[],{}],"é\"\\\u00e9":{"a long key":"\n"}}"#;

    fn length(value: &str) -> Option<usize> {
        value_length(format!("{value},\"the next key\"").as_bytes())
    }

    #[test]
    fn it_reads_what_a_server_writes_and_gives_up_on_depth() {
        assert_eq!(length(SAMPLE), Some(SAMPLE.len()));
        let nested = |depth| length(&format!("{}1{}", "[".repeat(depth), "]".repeat(depth)));
        assert_eq!([nested(63), nested(64)], [Some(127), None]);
    }

    #[test]
    fn no_change_of_one_byte_gets_past_it() {
        for (at, byte) in (0..SAMPLE.len()).flat_map(|at| (0..128).map(move |byte| (at, byte))) {
            let mut text = format!("{SAMPLE},\"the next key\"").into_bytes();
            text[at] = byte;
            if let Some(length) = value_length(&text) {
                assert!(
                    serde_json::from_slice::<IgnoredAny>(&text[..length]).is_ok(),
                    "{at} {byte}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_finds_the_right_end_or_none(value in any_json()) {
            let text = value.to_string();
            prop_assert!(length(&text).is_none_or(|length| length == text.len()));
        }
    }
}
