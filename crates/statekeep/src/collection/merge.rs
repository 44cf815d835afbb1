//! The three-way merge of a built-in: as it was seeded, as it is shipped, and as the user has it.

use super::builtins::field;
use crate::text::json::{self, Kind, Pointer};

/// What an upgrade does to one item. Places are relative to it.
#[derive(Default)]
pub(super) struct Merge<'a> {
    /// The release's changes to fields that the user left alone. `None` removes one.
    pub taken: Vec<(Pointer, Option<&'a str>)>,
    /// The fields that both changed, each in their own way.
    pub kept: Vec<Pointer>,
}

impl<'a> Merge<'a> {
    pub fn of(base: &'a str, shipped: &'a str, user: &'a str) -> Merge<'a> {
        let mut merge = Merge::default();
        merge.objects(&Pointer::root(), base, shipped, user);
        merge
    }

    fn objects(&mut self, place: &Pointer, base: &'a str, shipped: &'a str, user: &'a str) {
        let dropped =
            json::members(base).into_iter().filter(|(key, _)| field(shipped, key).is_none());
        for (key, _) in json::members(shipped).into_iter().chain(dropped) {
            let [base, shipped, user] = [base, shipped, user].map(|object| field(object, &key));
            if same(base, shipped) || same(user, shipped) {
                continue;
            }
            let place = place.child(key);
            match [base.or(Some("{}")), shipped, user].map(|json| json.filter(|it| is_object(it))) {
                _ if same(user, base) => self.taken.push((place, shipped)),
                [Some(base), Some(shipped), Some(user)] => {
                    self.objects(&place, base, shipped, user)
                }
                _ => self.kept.push(place),
            }
        }
    }
}

fn same(one: Option<&str>, other: Option<&str>) -> bool {
    match (one, other) {
        (Some(one), Some(other)) => json::equal(one.as_bytes(), other.as_bytes()),
        _ => one == other,
    }
}

fn is_object(json: &str) -> bool {
    Kind::of(json.as_bytes()) == Kind::Object
}
