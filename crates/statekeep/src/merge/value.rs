//! Merging JSON values: objects by key, lists of keyed items by that key, other lists by item.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::sequence::{Slot, is_reordered, numbered, weave};
use super::{Merged, Side};
use crate::error::Result;
use crate::text::Format;
use crate::text::json::{self, Kind, Pointer, Text};

/// The fields that may tell a list's items apart, the most telling first.
const KEYS: [&str; 6] = ["id", "_id", "uuid", "key", "name", "slug"];
/// Each change that is tried alone against the rules costs another merge.
const MAX_TRIALS: usize = 200;

/// A value that both sides changed, each in its own way.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Clash {
    /// Its JSON Pointer. An item has its index in their list, or in mine if they removed it.
    pub path: String,
    /// My value.
    pub mine: Box<RawValue>,
    /// Their value.
    pub theirs: Box<RawValue>,
    /// The side that removed it, whose value shows as `null`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Side>,
    #[serde(skip)]
    pub(crate) steps: Vec<Step>,
}

/// One step to a value, which still finds it after a list has changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Step {
    Member(String),
    /// The item whose `field` has this JSON.
    Item {
        field: String,
        json: String,
    },
}

/// Compact JSON. Without a base, all that either side has counts as added.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'a> {
    pub base: Option<&'a str>,
    pub mine: Option<&'a str>,
    pub theirs: Option<&'a str>,
}

/// What an app says of a document's value.
pub(crate) struct Rules<'a> {
    /// The key of a collection's items.
    pub key: Option<&'a str>,
    /// Whether a merged value may be stored.
    pub allows: &'a dyn Fn(&str) -> bool,
    /// Whose value stays in a clash.
    pub choose: &'a dyn Fn(&Clash) -> Side,
}

/// As [`Document::merge_text`](crate::Document::merge_text), for JSON values that are no file's
/// text. The result is compact. Fails with `invalid` for a text that is not JSON.
pub fn merge_json(texts: [&[u8]; 3], choose: impl Fn(&Clash) -> Side) -> Result<Merged> {
    let [base, mine, theirs] =
        texts.map(|text| Text::decode_as(Format::Json, text).map(|text| text.compact()));
    let versions = Versions { base: Some(&base?), mine: Some(&mine?), theirs: Some(&theirs?) };
    let (text, clashes) = merge(versions, &Rules { key: None, allows: &|_| true, choose: &choose });
    Ok(Merged { text, clashes })
}

/// Those of my changes that the rules do not allow beside theirs are clashes too.
pub(crate) fn merge(versions: Versions, rules: &Rules) -> (String, Vec<Clash>) {
    let attempt = |takes: &dyn Fn(usize) -> bool| {
        let (path, clashes) = Default::default();
        let mut merge = Merge { rules, takes, changes: 0, path, clashes };
        let json = merge.value(versions).unwrap_or_default();
        (json, merge.clashes, merge.changes)
    };
    let (json, clashes, changes) = attempt(&|_| true);
    if changes == 0 || (rules.allows)(&json) {
        return (json, clashes);
    }
    let mut taken = HashSet::new();
    for next in 0..changes.min(MAX_TRIALS) {
        if (rules.allows)(&attempt(&|nth| nth == next || taken.contains(&nth)).0) {
            taken.insert(next);
        }
    }
    let (json, clashes, _) = attempt(&|nth| taken.contains(&nth));
    (json, clashes)
}

struct Merge<'a> {
    rules: &'a Rules<'a>,
    /// Whether to take my change with this number.
    takes: &'a dyn Fn(usize) -> bool,
    changes: usize,
    /// Each step, with its segment of a JSON Pointer.
    path: Vec<(Step, String)>,
    clashes: Vec<Clash>,
}

impl Merge<'_> {
    fn value(&mut self, versions: Versions) -> Option<String> {
        let Versions { base, mine, theirs } = versions;
        if same(mine, base) || same(mine, theirs) {
            return theirs.map(str::to_owned);
        }
        if same(theirs, base) {
            return self.change(mine.map(str::to_owned), versions);
        }
        let kind = |json: Option<&str>| json.map(|json| Kind::of(json.as_bytes()));
        let all = [base, mine, theirs].map(Option::unwrap_or_default);
        match (kind(mine), kind(theirs)) {
            (Some(Kind::Object), Some(Kind::Object)) => Some(self.object(all)),
            (Some(Kind::Array), Some(Kind::Array)) => self.list(all.map(json::items), versions),
            _ => self.clash(versions),
        }
    }

    fn change(&mut self, changed: Option<String>, versions: Versions) -> Option<String> {
        self.changes += 1;
        if (self.takes)(self.changes - 1) { changed } else { self.clash(versions) }
    }

    fn clash(&mut self, Versions { mine, theirs, .. }: Versions) -> Option<String> {
        let clash = Clash::new(self.path.iter().cloned(), mine, theirs);
        let side = (self.rules.choose)(&clash);
        self.clashes.push(clash);
        if side == Side::Mine { mine } else { theirs }.map(str::to_owned)
    }

    fn below(&mut self, step: Step, segment: String, versions: Versions) -> Option<String> {
        self.path.push((step, segment));
        let merged = self.value(versions);
        self.path.pop();
        merged
    }

    fn object(&mut self, all: [&str; 3]) -> String {
        let members = all.map(json::distinct_members);
        let keys = members.each_ref().map(|it| Vec::from_iter(it.iter().map(|it| identity(it.0))));
        let mut merged = Vec::new();
        for places in places(&keys) {
            let [base, mine, theirs] = [0, 1, 2].map(|side| Some(members[side][places[side]?]));
            let (key, _) = theirs.or(mine).unwrap_or_default();
            let name = json::string_of(key.as_bytes()).unwrap_or_default().into_owned();
            let [base, mine, theirs] = [base, mine, theirs].map(|it| it.map(|(_, json)| json));
            let value =
                self.below(Step::Member(name.clone()), name, Versions { base, mine, theirs });
            merged.extend(value.map(|value| format!("{key}:{value}")));
        }
        format!("{{{}}}", merged.join(","))
    }

    fn list(&mut self, items: [Vec<&str>; 3], versions: Versions) -> Option<String> {
        let declared = self.rules.key.filter(|_| self.path.is_empty());
        let field = declared.or_else(|| KEYS.into_iter().find(|it| tells_apart(it, &items)));
        let key_of = |item| field.and_then(|field| member(item, field));
        let keys = items.each_ref().map(|items| {
            let key = |item| (key_of(item).is_some(), identity(key_of(item).unwrap_or(item)));
            numbered(items.iter().map(|item| key(*item)))
        });
        let mut merged = Vec::new();
        for places in places(&keys) {
            let [base, mine, theirs] = [0, 1, 2].map(|side| Some(items[side][places[side]?]));
            merged.extend(match field.zip(theirs.or(mine).and_then(key_of)) {
                Some((field, json)) => {
                    let step = Step::Item { field: field.to_owned(), json: json.to_owned() };
                    let index = places[2].or(places[1]).unwrap_or_default().to_string();
                    self.below(step, index, Versions { base, mine, theirs })
                }
                None if base.is_some() => mine.and(theirs).map(str::to_owned),
                None => theirs.or(mine).map(str::to_owned),
            });
        }
        let merged = Some(format!("[{}]", merged.join(",")));
        if field.is_some() { merged } else { self.change(merged, versions) }
    }
}

impl Clash {
    pub(crate) fn new(
        path: impl Iterator<Item = (Step, String)>,
        mine: Option<&str>,
        theirs: Option<&str>,
    ) -> Clash {
        let (steps, segments): (Vec<_>, Vec<_>) = path.unzip();
        let raw = |json: Option<&str>| RawValue::from_string(json?.to_owned()).ok();
        Clash {
            path: Pointer::from_iter(segments).to_string(),
            mine: raw(mine).unwrap_or_default(),
            theirs: raw(theirs).unwrap_or_default(),
            removed: Side::lacking(&mine, &theirs),
            steps,
        }
    }
}

/// Each member's index in the base, mine and theirs. Their order holds, unless only I changed it.
fn places<K: std::hash::Hash + Eq>([base, mine, theirs]: &[Vec<K>; 3]) -> Vec<[Option<usize>; 3]> {
    let is_mine_first = is_reordered(base, mine) && !is_reordered(base, theirs);
    let slots = if is_mine_first { weave(base, mine, theirs) } else { weave(base, theirs, mine) };
    let place = |Slot { base, leader, follower }| match is_mine_first {
        true => [base, leader, follower],
        false => [base, follower, leader],
    };
    slots.into_iter().map(place).collect()
}

/// Whether every item has a text or a number of its own in this field.
fn tells_apart(field: &str, lists: &[Vec<&str>; 3]) -> bool {
    let is_key = |json: &&str| matches!(Kind::of(json.as_bytes()), Kind::String | Kind::Number);
    lists.iter().all(|items| {
        let mut seen = HashSet::new();
        let mut keys = items.iter().map(|item| member(item, field).filter(is_key));
        keys.all(|key| key.is_some_and(|key| seen.insert(identity(key))))
    })
}

pub(crate) fn member<'a>(item: &'a str, field: &str) -> Option<&'a str> {
    json::find(item, &Pointer::root().child(field)).filter(|_| item.starts_with('{'))
}

pub(crate) fn identity(json: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    json::canonical(json.as_bytes(), &mut bytes);
    bytes
}

fn same(one: Option<&str>, other: Option<&str>) -> bool {
    one.zip(other)
        .map_or(one == other, |(one, other)| json::equal(one.as_bytes(), other.as_bytes()))
}
