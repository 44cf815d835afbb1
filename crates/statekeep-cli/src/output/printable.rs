//! Keeps stored text from steering a terminal.

use std::borrow::Cow;

/// Control characters, and those that reorder what is around them.
pub(super) fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text for one line or cell.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, steers)
}

/// Text that keeps its lines and tabs. JSON stays the same JSON.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| steers(c) && !matches!(c, '\n' | '\t'))
}

fn escape(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        match c {
            _ if !is_unsafe(c) => safe.push(c),
            '\n' | '\r' | '\t' => safe.extend(c.escape_default()),
            _ => safe.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    Cow::Owned(safe)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_json_escapes() {
        let text = "é\u{1b}[2J\u{9b}\u{7f}\u{202e}\r\n\t";
        assert_eq!(printable(text), r"é\u001b[2J\u009b\u007f\u202e\r\n\t");
        assert_eq!(printable_lines(text), "é\\u001b[2J\\u009b\\u007f\\u202e\\r\n\t");
    }
}
