//! Wording, and keeping text from a cluster harmless in a terminal, a log or a shell.

use std::borrow::Cow;

/// Whether the character could start a new line, drive a terminal or reorder the text around it.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// JSON text in which every character that could act on a terminal is escaped, but for line breaks.
pub(crate) fn escaped_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        match c != '\n' && is_unprintable(c) {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
    }
    safe
}

/// Cuts it off after so many bytes, and marks that.
pub(crate) fn shortened(text: String, bytes: usize) -> String {
    match text.floor_char_boundary(bytes) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text,
    }
}

/// One argument of a suggested command.
pub(crate) fn shell_word(word: &str) -> String {
    let word = printable(word);
    // Quoting fails only on a NUL, which `printable` has escaped.
    shlex::try_quote(&word).map(Cow::into_owned).unwrap_or_default()
}

/// "a", "a and b", "a, b and c".
pub(crate) fn and_list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<T> = items.into_iter().collect();
    let words: Vec<&str> = items.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        None => String::new(),
        Some((only, [])) => (*only).to_owned(),
        Some((last, rest)) => format!("{} and {last}", rest.join(", ")),
    }
}

/// "1 finding", "2 findings".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How pasting or typing spoiled the line at which a YAML parser gave up, or the one before it.
pub(crate) fn yaml_slip(text: &str, line: u64) -> Option<(u64, &'static str)> {
    let suspects = (1..).zip(text.lines()).skip(line.saturating_sub(2) as usize);
    suspects.take_while(|(number, _)| *number <= line).find_map(|(number, line)| {
        let content = line.trim_start_matches(' ');
        let slip = if line.starts_with("```") {
            "remove the Markdown fences around the content"
        } else if content.starts_with('\t') || content.contains('\u{a0}') {
            "YAML takes plain spaces, not tabs or no-break spaces"
        } else {
            return None;
        };
        Some((number, slip))
    })
}

/// The candidate that a mistyped word was most likely meant to be.
pub(crate) fn nearest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |word: &str| strsim::jaro_winkler(&typed, &word.to_lowercase());
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_are_escaped() {
        assert_eq!(printable("a\nb\x1b[2J\u{202e}é"), r"a\nb\u{1b}[2J\u{202e}é");
    }

    #[test]
    fn a_hostile_name_stays_one_shell_word() {
        let name = "x'; rm -rf $HOME `id`";
        assert_eq!(shlex::split(&shell_word(name)), Some(vec![name.to_owned()]));
    }
}
