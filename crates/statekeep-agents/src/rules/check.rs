//! The words in which shape rules are written. Places are dotted, such as `phases.0.retries`.

use std::cell::RefCell;

use serde_json::Value;
use statekeep::Issue;

use super::choices;

/// Runs `rules` on `value`, and gives what they found.
pub(crate) fn issues_of(value: &Value, rules: impl FnOnce(&Spot)) -> Vec<Issue> {
    let issues = RefCell::default();
    Spot { value: Some(value), place: String::new(), is_optional: false, issues: &issues }
        .object(rules);
    issues.into_inner()
}

/// A place in a value, which may hold nothing.
pub(crate) struct Spot<'a> {
    value: Option<&'a Value>,
    place: String,
    is_optional: bool,
    issues: &'a RefCell<Vec<Issue>>,
}

impl<'a> Spot<'a> {
    pub fn required(&self, key: &str) -> Spot<'a> {
        self.child(key, self.value.and_then(|object| object.get(key)))
    }

    /// A key that every rule accepts the absence of.
    pub fn optional(&self, key: &str) -> Spot<'a> {
        Spot { is_optional: true, ..self.required(key) }
    }

    fn child(&self, step: &str, value: Option<&'a Value>) -> Spot<'a> {
        let place =
            if self.place.is_empty() { step.into() } else { format!("{}.{step}", self.place) };
        Spot { value, place, is_optional: false, issues: self.issues }
    }

    pub fn is_present(&self) -> bool {
        self.value.is_some()
    }

    pub fn is_null(&self) -> bool {
        self.value.is_some_and(Value::is_null)
    }

    pub fn as_str(&self) -> Option<&'a str> {
        self.value?.as_str()
    }

    pub fn refuse(&self, message: impl Into<String>) {
        self.issues.borrow_mut().push(Issue::error(&self.place, message));
    }

    pub fn warn(&self, message: &str) {
        self.issues.borrow_mut().push(Issue::warning(&self.place, message));
    }

    /// Requires that `read` accepts the value, which `wanted` describes.
    pub fn expect<T>(&self, wanted: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let found = self.value.and_then(read);
        match self.value {
            None if self.is_optional => {}
            None => self.refuse(format!("is missing; add it as {wanted}")),
            Some(_) if found.is_none() => self.refuse(format!("must be {wanted}")),
            Some(_) => {}
        }
        found
    }

    pub fn object(&self, rules: impl FnOnce(&Spot<'a>)) {
        if self.expect("an object", Value::as_object).is_some() {
            rules(self);
        }
    }

    /// Requires an array of at least `fewest` items, which `wanted` describes.
    pub fn list(&self, wanted: &str, fewest: usize, rules: impl FnMut(&Spot<'a>)) {
        if self.expect(wanted, |value| value.as_array().filter(|it| it.len() >= fewest)).is_some() {
            self.items(rules);
        }
    }

    /// Runs `rules` on each item, if this is an array.
    pub fn items(&self, mut rules: impl FnMut(&Spot<'a>)) {
        for (index, item) in self.value.and_then(Value::as_array).into_iter().flatten().enumerate()
        {
            rules(&self.child(&index.to_string(), Some(item)));
        }
    }

    pub fn text_that(&self, wanted: &str, is_fine: impl FnOnce(&str) -> bool) {
        self.expect(wanted, |value| value.as_str().filter(|text| is_fine(text)));
    }

    pub fn string(&self) {
        self.text_that("a string", |_| true);
    }

    pub fn filled_string(&self) {
        self.text_that("a string that is not empty", |text| !text.trim().is_empty());
    }

    pub fn strings(&self) {
        self.list("a list of strings", 0, Spot::string);
    }

    /// Requires a lower-case letter, then those, digits and `marks`.
    pub fn identifier(&self, marks: &str) {
        let shown = choices(marks.chars().map(|mark| format!("`{mark}`")));
        let wanted =
            format!("a lower-case letter, followed by lower-case letters, digits, {shown}");
        self.text_that(&wanted, |text| {
            text.starts_with(|first: char| first.is_ascii_lowercase())
                && text.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9') || marks.contains(c))
        });
    }

    pub fn one_of<S: AsRef<str>>(&self, words: &[S]) {
        let wanted = format!("one of {}", choices(words));
        self.text_that(&wanted, |text| words.iter().any(|word| word.as_ref() == text));
    }

    pub fn boolean(&self) {
        self.expect("true or false", Value::as_bool);
    }

    pub fn integer(&self, least: u32, most: Option<u32>) {
        let wanted = match most {
            Some(most) => format!("a whole number from {least} to {most}"),
            None => format!("a whole number, {least} or more"),
        };
        let range = f64::from(least)..=most.map_or(f64::MAX, f64::from);
        self.expect(&wanted, |value| {
            value.as_f64().filter(|n| n.fract() == 0.0 && range.contains(n))
        });
    }
}
