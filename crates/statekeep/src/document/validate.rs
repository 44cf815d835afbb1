//! Finding a value's violations, and telling those that a write introduces from those it found.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use super::handle::Handle;
use crate::app::{CollectionSpec, Validator};
use crate::error::{Issue, Level, Result};
use crate::platform::mutex::Mutex;
use crate::text::json::{self, Pointer, Text};
use crate::text::schema::Schema;

/// The most out-of-range numbers to replace in one document. Each costs another pass over it.
const MAX_HUGE_NUMBERS: usize = 32;

/// An issue, with enough about it to know it again after the value around it has changed.
pub(super) struct Finding {
    /// In a collection, the place is relative to the item.
    pub issue: Issue,
    /// Whether a reader is warned of it. A validator's own warnings are only advice to a writer.
    pub is_reported: bool,
    item: Option<Item>,
    value_hash: u64,
    is_scalar: bool,
}

#[derive(Clone)]
struct Item {
    index: usize,
    key: Option<String>,
}

/// The compiled schemas of a store, by their text.
#[derive(Default)]
struct Schemas(Mutex<HashMap<String, Arc<Schema>>>);

impl Handle {
    pub(super) fn has_rules(&self) -> bool {
        self.spec().schema.is_some()
            || self.collection().is_some()
            || self.validators().next().is_some()
    }

    /// All that is wrong with `json`, the whole value with its defaults.
    pub(super) fn findings(&self, json: &str) -> Result<Vec<Finding>> {
        let value = match value_of(json) {
            Ok(value) => value,
            Err(error) => {
                let issues = error.issues().iter().cloned();
                return Ok(issues.map(|issue| Finding::new(issue, &Value::Null, None)).collect());
            }
        };
        let schema = self.compiled(self.spec().schema.as_deref())?;
        let mut findings = self.check(&value, None, schema.as_deref(), self.validators());
        if let (Some(collection), Value::Array(items)) = (self.collection(), &value) {
            self.check_items(collection, items, &mut findings)?;
        }
        Ok(findings)
    }

    fn check_items(
        &self,
        collection: &CollectionSpec,
        items: &[Value],
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let schema = self.compiled(collection.item_schema.as_deref())?;
        let key_place = Pointer::root().child(&collection.key).to_string();
        let mut keys = HashSet::new();
        for (index, value) in items.iter().enumerate() {
            let key = value.get(&collection.key).and_then(Value::as_str).filter(|k| !k.is_empty());
            let item = Some(&Item { index, key: key.map(str::to_owned) });
            findings.extend(self.check(
                value,
                item,
                schema.as_deref(),
                &collection.item_validators,
            ));
            let fault = match key {
                None => "an item needs a key: some text",
                Some(key) if !keys.insert(key) => "an earlier item has this key",
                Some(_) => continue,
            };
            findings.push(Finding::new(Issue::error(&key_place, fault), value, item));
        }
        Ok(())
    }

    fn check<'a>(
        &self,
        value: &Value,
        item: Option<&Item>,
        schema: Option<&Schema>,
        validators: impl IntoIterator<Item = &'a Validator>,
    ) -> Vec<Finding> {
        let formats = self.spec().check_formats.unwrap_or(self.contents().check_formats);
        let mut issues = schema.map(|schema| schema.check(value, formats)).unwrap_or_default();
        // The version field is ours, so a schema that allows no other keys need not name it.
        if let Some(field) = self.version_field() {
            let place = Pointer::root().child(field).to_string();
            issues.retain(|issue| issue.place != place);
        }
        let found = |issue| Finding::new(issue, value, item);
        let by_schema = issues.into_iter().map(|it| Finding { is_reported: true, ..found(it) });
        let by_code = validators.into_iter().flat_map(|validator| validator(value)).map(found);
        by_schema.chain(by_code).collect()
    }

    fn compiled(&self, text: Option<&str>) -> Result<Option<Arc<Schema>>> {
        let Some(text) = text else { return Ok(None) };
        let schemas = self.store.extension::<Schemas>();
        let mut schemas = schemas.0.lock();
        if !schemas.contains_key(text) {
            let schema = Schema::compile(text).map_err(|error| self.blame(error))?;
            schemas.insert(text.to_owned(), Arc::new(schema));
        }
        Ok(schemas.get(text).cloned())
    }
}

/// Parses `json`. A number outside the range of `f64` becomes the nearest `f64`, so that the rest
/// is still validated.
fn value_of(json: &str) -> Result<Value> {
    let mut read = json::from_slice(json.as_bytes());
    let mut text = None;
    for _ in 0..MAX_HUGE_NUMBERS {
        let Some(issue) = read.as_ref().err().and_then(|it| it.issues().first()) else { break };
        let place = Pointer::parse(&issue.place)?;
        let text = match &mut text {
            Some(text) => text,
            None => text.insert(Text::decode(json.as_bytes())?),
        };
        let Some(Ok(number)) = text.get(&place).map(|it| it.parse::<f64>()) else { break };
        text.set(&place, &format!("{:e}", f64::MAX.copysign(number)))?;
        read = json::from_slice(text.compact().as_bytes());
    }
    read
}

impl Finding {
    fn new(issue: Issue, whole: &Value, item: Option<&Item>) -> Finding {
        let pointer = Pointer::parse(&issue.place).ok();
        let value = pointer.and_then(|pointer| whole.pointer(&pointer.to_string()));
        Finding {
            is_reported: issue.level == Level::Error,
            issue,
            item: item.cloned(),
            value_hash: value.map_or(0, |value| xxh3_64(value.to_string().as_bytes())),
            is_scalar: value.is_some_and(|value| !value.is_object() && !value.is_array()),
        }
    }

    /// The issue as seen from the whole document.
    pub fn in_document(&self) -> Issue {
        let mut issue = self.issue.clone();
        if let Some(Item { index, key }) = &self.item {
            if issue.place.is_empty() || issue.place.starts_with('/') {
                issue.place = format!("/{index}{}", issue.place);
            } else {
                let item = key.clone().unwrap_or_else(|| index.to_string());
                issue.message = format!("{} (in the item {item:?})", issue.message);
            }
        }
        issue
    }

    /// Where in the whole document it is. A validator may name its place in any notation.
    pub fn pointer(&self) -> Pointer {
        // A place like `phases[2] build` means `/phases/2`. The name after the bracket is
        // only for people.
        let place = &self.issue.place;
        let indexed = place.split_once(']').filter(|_| !place.starts_with('/'));
        let place = indexed.map_or(place.clone(), |(start, _)| start.replace('[', "."));
        let inner = Pointer::parse(&place).unwrap_or_else(|_| Pointer::root());
        let item = self.item.iter().map(|item| item.index.to_string());
        item.chain(inner.segments().iter().cloned()).collect()
    }

    /// What must agree for two findings to be the same, or `None` if `likeness` cannot tell.
    fn identity(&self, likeness: Likeness) -> Option<(Option<&str>, &str, String, u64)> {
        // An object that was already invalid may have its other keys changed. But if an invalid
        // scalar has a new value, this write chose that value, so the violation is new.
        if !likeness.same_value && self.is_scalar {
            return None;
        }
        let place = &self.issue.place;
        Some((
            self.item.as_ref().and_then(|item| item.key.as_deref()),
            &self.issue.message,
            if likeness.same_place { place.clone() } else { without_indexes(place) },
            if likeness.same_value { self.value_hash } else { 0 },
        ))
    }
}

#[derive(Clone, Copy)]
struct Likeness {
    same_place: bool,
    same_value: bool,
}

/// The findings that a change introduced: those in `after` that match none in `before`.
///
/// Each old finding matches at most one new one, and the closest matches are made first. So a bad
/// array item that only moves is not reported, and a second bad item is.
pub(super) fn introduced(mut before: Vec<Finding>, mut after: Vec<Finding>) -> Vec<Finding> {
    for (same_place, same_value) in [(true, true), (false, true), (true, false), (false, false)] {
        let likeness = Likeness { same_place, same_value };
        let mut waiting: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, finding) in before.iter().enumerate() {
            if let Some(identity) = finding.identity(likeness) {
                waiting.entry(identity).or_default().push(index);
            }
        }
        let partners: Vec<_> = (after.iter())
            .map(|finding| waiting.get_mut(&finding.identity(likeness)?)?.pop())
            .collect();
        let mut is_used = vec![false; before.len()];
        partners.iter().flatten().for_each(|index| is_used[*index] = true);
        let (mut is_used, mut partners) = (is_used.into_iter(), partners.into_iter());
        before.retain(|_| is_used.next() == Some(false));
        after.retain(|_| partners.next() == Some(None));
    }
    after
}

/// A place in any notation, less the numbers that stand alone in it.
fn without_indexes(place: &str) -> String {
    let is_separator = |c: char| matches!(c, '/' | '.' | '[' | ']');
    let is_index = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let parts = place.split(is_separator).map(|part| if is_index(part) { "" } else { part });
    parts.collect::<Vec<_>>().join("/")
}
