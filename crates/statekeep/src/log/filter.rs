//! Conditions on records, and a quick search for the lines that may meet them.

use std::cmp::Ordering;
use std::ops::Range;

use memchr::memmem::Finder;

use crate::error::{Error, Result};
use crate::text::json::{self, KeyPath, Kind, Pointer, strict};
use crate::text::jsonl;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Condition {
    path: KeyPath,
    test: Test,
    /// Strict JSON.
    value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Test {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

const MAX_MEMBERS_TRIED: usize = 16;

/// The two-character operators come first, so that `<=` is not read as `<`.
const OPERATORS: [(&str, Test); 7] = [
    ("!=", Test::Unequal),
    ("<=", Test::AtMost),
    (">=", Test::AtLeast),
    ("==", Test::Equal),
    ("=", Test::Equal),
    ("<", Test::Less),
    (">", Test::Greater),
];

const HOW_TO_WRITE: &str = "write PATH=VALUE, such as kind=start; the operators are = != < <= > >=";

/// What MongoDB and its imitators take as operators, after a `$`. Other such keys are data.
const FOREIGN_OPERATORS: &str = "all and between contains elemmatch endswith eq exists glob gt gte \
    icontains ilike in includes like lt lte match matches ne neq nin nor not not_contains or regex \
    regexp search size startswith";

fn is_foreign_operator(key: &str) -> bool {
    let is_known =
        |name: &str| FOREIGN_OPERATORS.split(' ').any(|it| it.eq_ignore_ascii_case(name));
    key.strip_prefix('$').is_some_and(is_known)
}

/// Whether `operator` is really part of another language's operator, such as `~=`, `===` or `<>`.
fn is_in_foreign_operator(path: &str, operator: &str, value: &str) -> bool {
    let is_number = |text: &str| text.trim().parse::<f64>().is_ok();
    let before_sign = path.strip_suffix(['~', '^', '$', '*']).filter(|_| !path.starts_with('/'));
    before_sign.is_some_and(|rest| !rest.is_empty() && !rest.ends_with('.'))
        || match (operator, value.split_at_checked(1)) {
            ("==" | "!=", Some(("=", rest))) => !rest.starts_with('='),
            ("<", Some((">", _))) => true,
            ("=", Some(("<" | ">", rest))) => is_number(rest),
            ("=", Some(("~", rest))) => rest.starts_with(' '),
            _ => false,
        }
}

impl Condition {
    pub fn equal(path: &str, value: String) -> Result<Condition> {
        let keys = json::members(&value).into_iter().map(|(key, _)| key);
        if let Some(key) = keys.chain([path.into()]).find(|key| is_foreign_operator(key)) {
            return Err(Error::invalid(format!("a filter has no operator {key}")).with_hint(
                "give a value that must be equal, or a comparison such as \"n>=3\" with \
                 = != < <= > >=; to find text, search the logs",
            ));
        }
        Ok(Condition { path: KeyPath::parse(path)?, test: Test::Equal, value })
    }

    pub fn equal_at(pointer: Pointer, value: String) -> Condition {
        Condition { path: pointer.into(), test: Test::Equal, value }
    }

    /// Its path and its value, if it asks for the two to be equal.
    pub fn as_equality(&self) -> Option<(&KeyPath, &[u8])> {
        (self.test == Test::Equal).then_some((&self.path, self.value.as_bytes()))
    }

    /// Reads `PATH=VALUE`, or the same with another operator.
    pub fn parse(text: &str) -> Result<Condition> {
        let refuse = |why: &str| {
            Error::invalid(format!("the filter {text:?} {why}")).with_hint(HOW_TO_WRITE)
        };
        let start = end_of_quoted_keys(text);
        let (path, operator, test, value) = (text.char_indices())
            .skip_while(|(at, _)| *at < start)
            .find_map(|(at, _)| {
                OPERATORS.iter().find_map(|(operator, test)| {
                    Some((
                        text[..at].trim_end(),
                        *operator,
                        *test,
                        text[at..].strip_prefix(operator)?,
                    ))
                })
            })
            .ok_or_else(|| refuse("has no operator"))?;
        if path.is_empty() {
            return Err(refuse("has no path"));
        }
        if is_in_foreign_operator(path, operator, value) {
            return Err(refuse("has an unknown operator").with_hint(format!(
                "{HOW_TO_WRITE}. To search for text, use `statekeep log search`. \
                 If the sign is part of the data, quote it: [\"KEY\"]=\"VALUE\""
            )));
        }
        // If there are blanks before the operator, those after it are spacing too, and not
        // part of the value.
        let value = if text[path.len()..].starts_with(' ') { value.trim_start() } else { value };
        let value = match strict::scan_value(value.as_bytes(), 0) {
            Ok(end) if value[end..].trim().is_empty() => value.trim().to_owned(),
            _ if value.starts_with(['{', '[', '"']) => {
                return Err(refuse("has a value that is not valid JSON"));
            }
            _ => json::quote(value),
        };
        let is_ordered = matches!(Kind::of(value.as_bytes()), Kind::Number | Kind::String);
        if !is_ordered && !matches!(test, Test::Equal | Test::Unequal) {
            return Err(refuse("orders by a value that is no number or string"));
        }
        Ok(Condition { path: KeyPath::parse(path)?, test, value })
    }

    /// A record that lacks the path is unequal to every value, and in no order with any.
    pub fn holds_for(&self, record: &[u8]) -> bool {
        let value = self.value.as_bytes();
        let Some(found) = self.path.find(record) else {
            return self.test == Test::Unequal;
        };
        let found = &*if found.starts_with(b"\"") { found.into() } else { jsonl::as_json(found) };
        let is = |wanted: fn(Ordering) -> bool| json::compare(found, value).is_some_and(wanted);
        match self.test {
            Test::Equal => json::equal(found, value),
            Test::Unequal => !json::equal(found, value),
            Test::Less => is(Ordering::is_lt),
            Test::AtMost => is(Ordering::is_le),
            Test::Greater => is(Ordering::is_gt),
            Test::AtLeast => is(Ordering::is_ge),
        }
    }

    /// Whether it may hold for the record of which `fragment` is the beginning.
    pub fn may_hold_for(&self, fragment: &[u8]) -> bool {
        // Any comma may end a member. Closing the object there may give valid JSON, in which the
        // path can be looked up.
        let commas = memchr::memchr_iter(b',', fragment).take(MAX_MEMBERS_TRIED);
        let mut beginnings = commas.map(|end| [&fragment[..end], b"}"].concat());
        let has_path =
            |it: &Vec<u8>| strict::scan_record(it, 0).is_ok() && self.path.find(it).is_some();
        beginnings.find(has_path).is_none_or(|beginning| self.holds_for(&beginning))
    }

    /// Texts of which every matching line has at least one, however it spells its values.
    fn needles(&self) -> Option<Vec<String>> {
        let of_value = match Kind::of(self.value.as_bytes()) {
            _ if self.test != Test::Equal => None,
            Kind::Null => Some(["null", "NaN", "Infinity"].map(str::to_owned).into()),
            Kind::Bool => Some(vec![self.value.clone()]),
            Kind::String => {
                json::string_of(self.value.as_bytes()).and_then(|text| of_string(&text, [true; 2]))
            }
            Kind::Number => of_number(&self.value),
            Kind::Array | Kind::Object => None,
        };
        let key = self.path.part_of_a_key().filter(|_| self.test != Test::Unequal);
        of_value.or_else(|| key.and_then(|(text, edges)| of_string(text, edges)))
    }
}

/// The end of the last `["key"]` before the operator, since such a key may hold an operator's sign.
fn end_of_quoted_keys(text: &str) -> usize {
    let mut end = 0;
    while let Some(at) = text[end..].find(['=', '<', '>', '[']).map(|at| end + at) {
        end = match text.as_bytes()[at..] {
            [b'[', b'"', ..] => strict::skip_string(text.as_bytes(), at + 1),
            [b'[', ..] => at + 1,
            _ => break,
        };
    }
    end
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

/// Picks out the lines that may match, without parsing the others. It never misses a match.
#[derive(Clone)]
pub(super) struct Prefilter(Vec<Finder<'static>>);

impl Prefilter {
    pub fn for_all(conditions: &[Condition]) -> Option<Prefilter> {
        let needles = (conditions.iter())
            .filter_map(|condition| Some((condition.test == Test::Equal, condition.needles()?)))
            .max_by_key(|(is_equality, needles)| (*is_equality, needles[0].len()))?;
        Some(Prefilter(needles.1.iter().map(|needle| Finder::new(needle).into_owned()).collect()))
    }

    pub fn is_in(&self, block: &[u8]) -> bool {
        self.0.iter().any(|finder| finder.find(block).is_some())
    }

    /// The lines of a block that have a needle, without their LFs.
    pub fn lines(&self, block: &[u8]) -> Vec<Range<usize>> {
        let mut lines = Vec::new();
        let mut hits: Vec<_> = self.0.iter().map(|finder| finder.find(block)).collect();
        while let Some(hit) = hits.iter().flatten().copied().min() {
            let start = memchr::memrchr(b'\n', &block[..hit]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &block[hit..]).map_or(block.len(), |at| hit + at);
            lines.push(start..end);
            for (finder, hit) in self.0.iter().zip(&mut hits) {
                if hit.is_some_and(|hit| hit < end) {
                    *hit = finder.find(&block[end..]).map(|at| end + at);
                }
            }
        }
        lines
    }
}
