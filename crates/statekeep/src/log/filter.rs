//! Conditions on records.

use std::cmp::Ordering;

use crate::error::{Error, Result};
use crate::text::json::{self, KeyPath, Kind, Pointer, strict};
use crate::text::jsonl;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Condition {
    pub path: KeyPath,
    pub test: Test,
    /// Strict JSON.
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Test {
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
        self.path.find(record).map_or(self.test == Test::Unequal, |found| self.accepts(found))
    }

    /// Whether it holds for a record that has `found` at the path.
    pub fn accepts(&self, found: &[u8]) -> bool {
        let value = self.value.as_bytes();
        let is_finite = matches!(found.last(), Some(b'"' | b'0'..=b'9'));
        let found = &*if is_finite { found.into() } else { jsonl::as_json(found) };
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
