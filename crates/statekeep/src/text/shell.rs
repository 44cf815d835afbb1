//! Quoting for the commands that hints offer.

/// The text as one word that no shell takes apart.
pub(crate) fn word(text: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || "._-:".contains(c) || std::path::is_separator(c);
    match text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// ` --flag value`, in a form that is never read as two options.
pub(crate) fn option(flag: &str, value: &str) -> String {
    match word(value) {
        word if word.starts_with(['\'', '-']) => format!(" {flag}={word}"),
        word => format!(" {flag} {word}"),
    }
}
