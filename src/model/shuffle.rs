//! Tells whether two texts hold the same lines, or the same comma-separated items, in another order.

use xxhash_rust::xxh3::xxh3_64;

/// What stands between lines and between items.
pub(crate) const BREAKS: [char; 2] = ['\n', ','];
/// A list can begin and end in the middle of a line, as in `peers=a,b` or `{"peers":["a","b"]}`.
const OPENERS: [char; 7] = ['[', '{', '(', '=', ':', ' ', '"'];
const CLOSERS: [char; 6] = [']', '}', ')', ';', ' ', '"'];
const MAX_OPENERS: usize = 8;
const MAX_CLOSERS: usize = 4;

pub(crate) fn is_shuffle(old: &str, new: &str) -> bool {
    if old.len() != new.len() || !old.contains(BREAKS) {
        return false;
    }
    let differs = |(a, b): (u8, u8)| a != b;
    let (Some(first), Some(last)) = (
        old.bytes().zip(new.bytes()).position(differs),
        old.bytes().zip(new.bytes()).rposition(differs),
    ) else {
        return false;
    };
    let (head, tail_at) =
        (&old[..old.floor_char_boundary(first)], old.ceil_char_boundary(last + 1));
    let from = head.rfind(BREAKS).map_or(0, |at| at + 1);
    let to = old[tail_at..].find(BREAKS).map_or(old.len(), |at| tail_at + at);
    let starts = head[from..].match_indices(OPENERS).take(MAX_OPENERS).map(|(at, _)| from + at + 1);
    let ends =
        old[tail_at..to].match_indices(CLOSERS).take(MAX_CLOSERS).map(|(at, _)| tail_at + at);
    starts.chain([from]).any(|start| {
        ends.clone()
            .chain([to])
            .any(|end| sum_of_items(&old[start..end]) == sum_of_items(&new[start..end]))
    })
}

/// A hash that does not depend on the order.
fn sum_of_items(text: &str) -> u64 {
    let items = text.split(", ").flat_map(|items| items.split(BREAKS));
    items.map(|item| xxh3_64(item.as_bytes())).fold(0, u64::wrapping_add)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn values_that_change_places_are_no_shuffle() {
        for (old, new) in [
            ("ab", "ba"),
            ("a=1,b=2", "a=2,b=1"),
            (r#"{"blue": 100, "green": 0}"#, r#"{"blue": 0, "green": 100}"#),
            ("a:\n  b:\n", "  a:\nb:\n"),
        ] {
            assert!(!is_shuffle(old, new), "{old}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_rotated_list_is_a_shuffle_wherever_it_stands(
            items in prop::collection::btree_set("[aé]{1,3}(=[01])?", 2..6),
            by in 0_usize..5,
        ) {
            let items = Vec::from_iter(items);
            let mut rotated = items.clone();
            rotated.rotate_left(1 + by % (items.len() - 1));
            for (before, between, after) in [
                ("", "\n", "\n"),
                ("--feature-gates=", ",", ""),
                ("a: 1\npeers: [", ", ", "]\nb: 2"),
                (r#"{"peers":[""#, r#"",""#, r#""]}"#),
            ] {
                let text = |items: &[String]| format!("{before}{}{after}", items.join(between));
                prop_assert!(is_shuffle(&text(&items), &text(&rotated)), "{}", text(&rotated));
            }
        }

        #[test]
        fn a_shuffle_has_the_same_characters(old in "[aéè,= \n]{0,6}", new in "[aéè,= \n]{0,6}") {
            let count = |text: &str, wanted| text.matches(wanted).count();
            let same = ['a', 'é', 'è', '='].into_iter().all(|c| count(&old, c) == count(&new, c));
            prop_assert!(!is_shuffle(&old, &new) || same);
        }
    }
}
