//! Text for people, and from them: units, lists, and decoding.

use std::borrow::Cow;
use std::fmt::Display;

/// A time with three digits and the unit that suits it: "1.23 ms".
pub fn seconds(seconds: f64) -> String {
    scaled(seconds * 1e9, 1000.0, &["ns", "µs", "ms", "s"])
}

/// A size with three digits and the unit that suits it: "4.00 MiB".
pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1000 => format!("{bytes} B"),
        _ => scaled(bytes as f64, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
    }
}

/// A number with at least three significant digits, or three decimals if it is below 1.
pub fn number(value: f64) -> String {
    let decimals = [0.9995, 9.995, 99.95].iter().filter(|&&limit| value < limit).count();
    format!("{value:.decimals$}")
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    format!("{} {}", number(value), units[unit])
}

/// A measurement's [`error`](crate::Measurement::error): "2.0e-7".
pub fn error(error: f64) -> String {
    if error == f64::MAX { "not finite".to_owned() } else { format!("{error:.1e}") }
}

/// "1 layer", "2 layers".
pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The items with commas between them.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Escapes what a terminal would obey: control characters and changes of writing direction.
pub fn printable(text: &str) -> String {
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| if is_obeyed(c) { c.escape_default().collect() } else { c.to_string() })
        .collect()
}

/// The start of a user's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The refusal of a file for its size.
pub fn too_large(limit_bytes: u64) -> convlab::Error {
    convlab::Error::Invalid(format!("it is larger than the limit of {}", bytes(limit_bytes)))
}

/// Lines that end in LF, CRLF or CR.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

/// UTF-8, or what a byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_change_before_a_fourth_digit() {
        assert_eq!([0.000_999_4, 0.000_999_6].map(seconds), ["999 µs", "1.00 ms"]);
        assert_eq!([4.2e-8, 0.0364, 7200.0].map(seconds), ["42.0 ns", "36.4 ms", "7200 s"]);
        assert_eq!([0, 48 << 10, u64::MAX].map(bytes), ["0 B", "48.0 KiB", "16.0 EiB"]);
    }

    #[test]
    fn a_terminal_obeys_nothing_in_printable_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é'"), "a\\u{1b}[2J\\n\\u{202e}é'");
    }
}
