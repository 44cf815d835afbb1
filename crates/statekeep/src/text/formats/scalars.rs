//! The spellings of numbers and strings that the formats share.

use std::borrow::Cow;

use crate::text::json::{self, string_of};

/// A decimal number as JSON spells it: `+007.` is `7.0`, and `.5` is `0.5`. `None` for other text.
pub(super) fn decimal(text: &str) -> Option<String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let are_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    let is_number = whole.len() + fraction.len() > 0
        && are_digits(whole)
        && are_digits(fraction)
        && power.is_none_or(|power| !power.is_empty() && are_digits(power));
    is_number.then(|| {
        let sign = if text.starts_with('-') { "-" } else { "" };
        let (dot, fraction) =
            if mantissa.contains('.') { (".", or_zero(fraction)) } else { ("", "") };
        [sign, or_zero(whole.trim_start_matches('0')), dot, fraction, exponent].concat()
    })
}

fn or_zero(digits: &str) -> &str {
    if digits.is_empty() { "0" } else { digits }
}

/// Whole `digits` of another base, in decimal.
pub(super) fn from_base(digits: &str, base: u32) -> Option<String> {
    let number = u128::from_str_radix(digits, base).ok().filter(|_| !digits.starts_with('+'))?;
    Some(number.to_string())
}

/// The content of the JSON string `json`.
pub(super) fn content(json: &str) -> Cow<'_, str> {
    string_of(json.as_bytes()).unwrap_or_default()
}

/// Whether some reader would refuse this character, or take it for a line end, unless it is escaped.
pub(super) fn needs_escape(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` in double quotes, with only the escapes that every format has.
pub(super) fn double_quoted(text: &str) -> String {
    let quoted = json::quote(text);
    if !quoted.contains(needs_escape) {
        return quoted;
    }
    let spell =
        |it| if needs_escape(it) { format!("\\u{:04x}", it as u32) } else { it.to_string() };
    quoted.chars().map(spell).collect()
}

/// Whether `json` is an array with no object or array in it.
pub(super) fn is_flat_list(json: &str) -> bool {
    json.starts_with('[') && json::items(json).iter().all(|item| !item.starts_with(['{', '[']))
}

/// The members of an object or the items of an array, each with its key if it has one.
pub(super) fn children_of(json: &str) -> Vec<(Option<Cow<'_, str>>, &str)> {
    let members = json::members(json).into_iter().map(|(key, value)| (Some(key), value));
    members.chain(json::items(json).into_iter().map(|item| (None, item))).collect()
}

/// The brackets of the object or array `json`.
pub(super) fn brackets_of(json: &str) -> Option<[&'static str; 2]> {
    match json.as_bytes().first()? {
        b'{' => Some(["{", "}"]),
        b'[' => Some(["[", "]"]),
        _ => None,
    }
}
