//! Works out the values that refer to others, across layers.
//!
//! A name means its value from a higher layer, else from earlier in the file, else from a lower
//! layer. That value may itself be unsettled, so they are taken depth first, on a stack of our own:
//! a chain can be as long as the file. A value that is waiting for this one is passed over.

use super::Duplicates;
use super::note::Remark;
use super::references;
use super::sheet::{Sheet, State};
use crate::error::{Code, Error};

/// Each value may be 1 MiB, but a small file must not be able to ask for thousands of those.
const MAX_GROWTH_BYTES: usize = 64 << 20;

/// One layer. They are given highest first.
pub(crate) enum Tier<'a> {
    File(&'a mut Sheet),
    /// The process, whose values [`Visibility::fixed`] gives.
    Fixed,
}

/// What the references of one layer may see of the others.
pub(crate) trait Visibility {
    fn fixed(&self, name: &str) -> Option<&str>;
    /// Whether the value of `key` in the layer `asker` may use `name` from the layer `owner`.
    fn shows(&self, asker: usize, key: &str, owner: usize, name: &str) -> bool;
    /// Whether an empty value gives way to a real one.
    fn skips_blank(&self) -> bool;
}

/// For a file on its own.
pub(super) struct Open;

impl Visibility for Open {
    fn fixed(&self, _: &str) -> Option<&str> {
        None
    }

    fn shows(&self, _: usize, _: &str, _: usize, _: &str) -> bool {
        true
    }

    fn skips_blank(&self) -> bool {
        false
    }
}

/// A layer, and an assignment in it.
type Place = (usize, usize);

/// Leaves every value final or dropped. An error comes with the layer at fault.
pub(crate) fn settle(tiers: &mut [Tier], view: &impl Visibility) -> Result<(), (usize, Error)> {
    let mut growth = 0;
    let mut stack = Vec::new();
    for tier in 0..tiers.len() {
        let Tier::File(sheet) = &tiers[tier] else { continue };
        let unsettled = |&at: &usize| sheet.assignments[at].state == State::Template;
        stack.extend((0..sheet.assignments.len()).rev().filter(unsettled).map(|at| (tier, at)));
        while let Some(place) = stack.pop() {
            attempt(tiers, view, place, &mut stack, &mut growth)
                .map_err(|error| (place.0, error))?;
        }
    }
    for tier in tiers {
        if let Tier::File(sheet) = tier {
            note_duplicates(sheet);
        }
    }
    Ok(())
}

/// Settles one value, or puts it back on the stack beneath those that it needs first.
fn attempt(
    tiers: &mut [Tier],
    view: &impl Visibility,
    (tier, at): Place,
    stack: &mut Vec<Place>,
    growth: &mut usize,
) -> Result<(), Error> {
    let Tier::File(sheet) = &tiers[tier] else { return Ok(()) };
    let (key, line) = (sheet.key(at), sheet.assignments[at].line);
    if matches!(sheet.assignments[at].state, State::Final | State::Dropped) {
        return Ok(());
    }
    let (mut needed, mut refers_to_itself) = (Vec::new(), false);
    let expansion = references::expand(sheet.value(at), sheet.dialect.expand, |name| {
        refers_to_itself |= name == key;
        look_up(tiers, view, (tier, at), name, &mut needed)
    });
    let waits = sheet.dialect.expand && !needed.is_empty();
    let Tier::File(sheet) = &mut tiers[tier] else { return Ok(()) };
    if waits {
        sheet.assignments[at].state = State::Settling;
        stack.extend([(tier, at)].into_iter().chain(needed));
        return Ok(());
    }
    let expansion = expansion.map_err(|error| error.with_line(line))?;
    *growth += expansion.text.len().saturating_sub(sheet.value(at).len());
    if *growth > MAX_GROWTH_BYTES {
        return Err(Error::new(Code::TooLarge, "the values expand to more than 64 MiB in all")
            .with_line(line)
            .with_hint("keep large values in a file, and put its path here"));
    }
    sheet.set_value(at, &expansion.text);
    let dropped = expansion.remarks.contains(&Remark::Required);
    sheet.assignments[at].state = if dropped { State::Dropped } else { State::Final };
    sheet.assignments[at].refers_to_itself = refers_to_itself;
    expansion.remarks.into_iter().for_each(|remark| sheet.note(remark, line, Some(at)));
    Ok(())
}

/// The value of `name` as the assignment at `asker` sees it, unless `needed` gained a place.
fn look_up<'v>(
    tiers: &'v [Tier],
    view: &'v impl Visibility,
    (asker, asking): Place,
    name: &str,
    needed: &mut Vec<Place>,
) -> Option<&'v str> {
    let Tier::File(own) = &tiers[asker] else { return None };
    let mut blank = None;
    for (owner, tier) in tiers.iter().enumerate() {
        if owner != asker && !view.shows(asker, own.key(asking), owner, name) {
            continue;
        }
        let value = match tier {
            Tier::Fixed => view.fixed(name),
            Tier::File(sheet) => {
                let at = if owner == asker {
                    sheet.earlier(name, asking)
                } else {
                    sheet.in_effect(name)
                };
                match at.map(|at| (at, sheet.assignments[at].state)) {
                    Some((at, State::Final)) => Some(sheet.value(at)),
                    Some((at, State::Template)) => {
                        needed.push((owner, at));
                        return Some("");
                    }
                    _ => None,
                }
            }
        };
        match value {
            Some(value) if view.skips_blank() && value.trim().is_empty() => {
                blank = blank.or(Some(value))
            }
            Some(value) => return Some(value),
            None => {}
        }
    }
    blank
}

fn note_duplicates(sheet: &mut Sheet) {
    let last_wins = sheet.dialect.duplicates == Duplicates::Last;
    let remark = if last_wins { Remark::DuplicateLast } else { Remark::DuplicateFirst };
    for at in 0..sheet.assignments.len() {
        let assignment = &sheet.assignments[at];
        let differs =
            assignment.previous.is_some_and(|other| sheet.value(other) != sheet.value(at));
        if differs && !(assignment.refers_to_itself && last_wins) {
            sheet.note(remark, assignment.line, Some(at));
        }
    }
}
