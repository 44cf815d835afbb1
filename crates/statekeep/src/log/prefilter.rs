//! A quick search for the lines that may meet some conditions.

use std::ops::Range;

use memchr::memmem::Finder;
use memchr::{memchr, memchr2, memrchr};

use super::filter::{Condition, Test};
use crate::text::json::{self, Kind, strict};

/// Picks out the lines that may match, without parsing the others. It never misses a match.
#[derive(Clone)]
pub(super) struct Prefilter {
    /// Every matching line has at least one of these, however it spells its values.
    needles: Vec<Finder<'static>>,
    /// Present if the first needle ends the key of this condition's value, which then follows it.
    keyed: Option<Condition>,
    /// The key is one of the record's own, and there is no other condition.
    is_decisive: bool,
}

impl Prefilter {
    pub fn for_all(conditions: &[Condition]) -> Option<Prefilter> {
        let (condition, needles) = (conditions.iter())
            .filter_map(|it| Some((it, of_value(it).or_else(|| of_key(it))?)))
            .max_by_key(|(it, needles)| (it.test == Test::Equal, needles[0].len()))?;
        let keys = condition.path.plain().segments();
        let ends_key = |key: &String| needles[0].ends_with(&format!("{key}\""));
        let is_keyed = of_value(condition).is_none()
            && condition.path.part_of_a_key().is_some_and(|(_, [_, is_end])| is_end)
            && keys.last().is_some_and(ends_key);
        Some(Prefilter {
            needles: needles.iter().map(|needle| Finder::new(needle).into_owned()).collect(),
            keyed: is_keyed.then(|| condition.clone()),
            // A needle such as `":"` could also be the punctuation between two strings.
            is_decisive: conditions.len() == 1
                && matches!(keys, [key] if key.starts_with(char::is_alphanumeric)),
        })
    }

    pub fn is_in(&self, block: &[u8]) -> bool {
        self.needles.iter().any(|needle| needle.find(block).is_some())
    }

    /// Passes on each line of a block that may match, without its LF, and whether it is sure to.
    pub fn each_line(&self, block: &[u8], mut take: impl FnMut(Range<usize>, bool)) {
        let mut hits = Vec::from_iter(self.needles.iter().map(|needle| needle.find(block)));
        let skip_to = |hits: &mut [Option<usize>], from: usize| {
            for (needle, hit) in self.needles.iter().zip(hits) {
                if hit.is_some_and(|hit| hit < from) {
                    *hit = needle.find(&block[from..]).map(|at| from + at);
                }
            }
        };
        let first = |hits: &[Option<usize>]| hits.iter().flatten().copied().min();
        while let Some(hit) = first(&hits) {
            let passes = hits[0].filter(|at| *at == hit).and_then(|_| self.passes(&block[hit..]));
            skip_to(&mut hits, hit + 1);
            if passes == Some(false) {
                continue;
            }
            let start = memrchr(b'\n', &block[..hit]).map_or(0, |at| at + 1);
            let end = memchr(b'\n', &block[hit..]).map_or(block.len(), |at| hit + at);
            // Of repeated keys the last counts, so no other hit may follow in the line.
            let is_sure = self.is_decisive
                && passes.is_some()
                && first(&hits).is_none_or(|next| next >= end)
                && is_before_own_key(&block[start..hit]);
            skip_to(&mut hits, end);
            take(start..end, is_sure);
        }
    }

    /// Whether the value after the first needle, at which `text` starts, meets the condition.
    /// `None` if that takes more than a glance.
    fn passes(&self, text: &[u8]) -> Option<bool> {
        let condition = self.keyed.as_ref()?;
        let rest = text[self.needles[0].needle().len()..].trim_ascii_start();
        match rest.strip_prefix(b":").map(<[u8]>::trim_ascii_start) {
            None => Some(false),
            Some([b'{' | b'[', ..]) => None,
            Some(value) => Some(condition.accepts(&value[..strict::skip_value(value, 0)])),
        }
    }
}

/// Whether a quote after this beginning of a line is sure to lie in no inner object, and to be
/// no escaped one.
fn is_before_own_key(beginning: &[u8]) -> bool {
    match beginning.trim_ascii_end() {
        [b'{'] => true,
        [b'{', members @ .., b','] => memchr2(b'{', b'[', members).is_none(),
        _ => false,
    }
}

fn of_value(Condition { test, value, .. }: &Condition) -> Option<Vec<String>> {
    match Kind::of(value.as_bytes()) {
        _ if *test != Test::Equal => None,
        Kind::Null => Some(["null", "NaN", "Infinity"].map(str::to_owned).into()),
        Kind::Bool => Some(vec![value.clone()]),
        Kind::String => of_string(&json::string_of(value.as_bytes())?, [true; 2]),
        Kind::Number => of_number(value),
        Kind::Array | Kind::Object => None,
    }
}

fn of_key(condition: &Condition) -> Option<Vec<String>> {
    let (text, edges) =
        condition.path.part_of_a_key().filter(|_| condition.test != Test::Unequal)?;
    of_string(text, edges)
}

/// Needles for a string: its longest stretch without a character that has a short escape, and `\u`,
/// which is the only other way to spell that stretch.
///
/// `is_start` and `is_end` say whether `text` begins and ends the string that holds it.
fn of_string(text: &str, [is_start, is_end]: [bool; 2]) -> Option<Vec<String>> {
    let has_other_spelling = |c: char| matches!(c, '"' | '\\' | '/' | '\0'..' ' | '\u{fffd}');
    let stretches: Vec<&str> = text.split(has_other_spelling).collect();
    let quoted = stretches.iter().enumerate().map(|(nth, stretch)| {
        let quote = |is_edge| if is_edge { "\"" } else { "" };
        format!(
            "{}{stretch}{}",
            quote(is_start && nth == 0),
            quote(is_end && nth + 1 == stretches.len())
        )
    });
    let longest = quoted.max_by_key(String::len).filter(|longest| longest.len() > 1)?;
    Some(vec![longest, "\\u".to_owned()])
}

/// Needles for a number: the two halves of its significant digits. Every spelling has those digits
/// in a row, and a decimal point can split only one half.
fn of_number(number: &str) -> Option<Vec<String>> {
    let digits = number.split(['e', 'E']).next()?.replace(['-', '.'], "");
    let digits = digits.trim_matches('0');
    let (front, back) = digits.split_at(digits.len() / 2);
    (front.len() >= 2).then(|| vec![front.to_owned(), back.to_owned()])
}
