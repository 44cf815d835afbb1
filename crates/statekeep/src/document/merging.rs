//! Merging versions of a document under its rules, and parting its local values from the rest.

use std::sync::Arc;

use super::Document;
use super::handle::Handle;
use super::stored::Stored;
use super::validate::introduced;
use crate::error::{Code, Level, Result};
use crate::merge::document::{self, Base, Syntax};
use crate::merge::value::{Rules, Step, identity, member};
use crate::merge::{Clash, Merged, Side};
use crate::text::Format;
use crate::text::encoding::decode_text;
use crate::text::json::{self, Pointer, Text};

impl<T> Document<T> {
    /// Merges two texts that were each made from `base`. It reads and writes nothing.
    ///
    /// Objects merge by key. So do a collection, and any list whose items each have their own `id`,
    /// `key` or `name`. Other lists keep what either side added or removed. Comments are kept.
    /// Where both changed one value, `choose` says whose stays.
    ///
    /// Fails with `invalid` for a text that is not in `format`. The result is not validated.
    #[doc(hidden)]
    pub fn merge_text(
        &self,
        format: Format,
        [base, mine, theirs]: [&[u8]; 3],
        choose: impl Fn(&Clash) -> Side,
    ) -> Result<Merged> {
        let syntax = Syntax { format, ..self.handle.syntax() };
        let value =
            (!base.is_empty()).then(|| syntax.read(base)).transpose()?.map(|it| it.compact());
        let base = Base { value: value.as_deref(), text: &decode_text(base)? };
        let key = self.handle.collection().map(|collection| &*collection.key);
        let rules = Rules { key, allows: &|_| true, choose: &choose };
        let (bytes, clashes) = document::merge(syntax, &base, [mine, theirs], &rules)?;
        Ok(Merged { text: decode_text(&bytes)?.into_owned(), clashes })
    }
}

/// A document as other machines get it.
pub(crate) struct Share {
    pub bytes: Vec<u8>,
    /// Compact JSON.
    pub value: String,
}

impl Handle {
    pub fn syntax(&self) -> Syntax {
        Syntax { format: self.format(), is_list: self.collection().is_some() }
    }

    /// The value in a file from elsewhere, as compact JSON.
    pub fn value_of(&self, bytes: &[u8]) -> Result<String> {
        let text = Stored::of_bytes(self, Arc::new(bytes.to_vec())).text?;
        Ok(text.map(|text| text.compact()).unwrap_or_default())
    }

    /// This machine's file without its local values. It fails if the file is damaged.
    pub fn share_of(&self, file: &[u8]) -> Result<Share> {
        let text = Stored::of_file(self, Arc::new(file.to_vec()))?.text?;
        let (mut text, mut is_changed) = (text.map_or_else(|| Text::new("{}"), Ok)?, false);
        for place in &self.spec().local {
            is_changed |= text.remove(place)?;
        }
        let bytes = if is_changed { text.encode()? } else { file.to_vec() };
        Ok(Share { bytes, value: text.compact() })
    }

    /// `shared` with the local values of `file`. One that has no place there any more is a clash.
    pub fn with_local_values(&self, shared: &[u8], file: &[u8]) -> Result<(Vec<u8>, Vec<Clash>)> {
        let (mine, mut text, mut clashes) = (self.decode(file)?, self.decode(shared)?, Vec::new());
        let before = text.compact();
        for place in &self.spec().local {
            text.remove(place)?;
            if let Some(json) = mine.get(place)
                && text.insert(place, &json).is_err()
            {
                let steps =
                    place.segments().iter().map(|it| (Step::Member(it.clone()), it.clone()));
                clashes.push(Clash::new(steps, Some(&json), None));
            }
        }
        if text.compact() == before {
            return Ok((shared.to_vec(), clashes));
        }
        // The values then keep their places and their comments.
        let share = self.share_of(file)?.bytes;
        let bytes = document::lay_out(
            self.syntax(),
            &decode_text(&share)?,
            [file, shared],
            &text.compact(),
        )?;
        Ok((bytes, clashes))
    }

    /// Fails with `too_new` for a value that a newer release of the app wrote.
    pub fn check_is_not_newer(&self, value: &str) -> Result<()> {
        let known = self.spec().migrations.len();
        self.check_version(self.version_field().map_or(0, |_| self.newest_in(value)), known)
    }

    fn check_version(&self, version: usize, known: usize) -> Result<()> {
        if version <= known {
            return Ok(());
        }
        let message = format!("the document is at version {version}; this app knows {known}");
        Err(self.error(Code::TooNew, message).with_hint("use the newer release on every machine"))
    }

    /// The version of a document, or the highest among a collection's items.
    fn newest_in(&self, value: &str) -> usize {
        let values = if self.collection().is_some() { json::items(value) } else { vec![value] };
        let version = |it| member(it, &self.spec().version_field)?.parse::<f64>().ok();
        values.into_iter().filter_map(version).fold(0.0, f64::max) as usize
    }

    /// Merges two machines' versions. If one has been migrated, the others are first.
    pub fn merge_shares(&self, base: Base, sides: [&[u8]; 2]) -> Result<(Vec<u8>, Vec<Clash>)> {
        let [mine, theirs] = [self.decode(sides[0])?, self.decode(sides[1])?];
        // Each machine has seeded the same built-ins, so what differs from those is a change.
        let value = base.value.or(self.collection().and(self.defaults()));
        let mut all = [Text::new(value.unwrap_or("{}"))?, mine, theirs];
        let [old, my_version, their_version] =
            all.each_ref().map(|it| self.newest_in(&it.compact()));
        if self.version_field().is_none() {
            // A release that has no migrations yet still must not edit a later one's document.
            self.check_version(their_version, my_version)?;
        } else if my_version != their_version || value.is_some() && old != my_version {
            // The base has stand-ins for some values, which a migration in code may refuse.
            let mut migrated = all[0].clone();
            if self.migrate(&mut migrated).is_ok() {
                all[0] = migrated;
            }
            for side in all[1..].iter_mut().filter(|_| my_version != their_version) {
                self.migrate(side)?.map_or(Ok(()), Err)?;
            }
        }
        let findings = |json: &str| {
            let whole =
                self.defaults().map_or_else(|| json.to_owned(), |it| json::overlay(it, json));
            self.has_rules().then(|| self.findings(&whole).ok()).flatten().unwrap_or_default()
        };
        let allows = |json: &str| {
            let by_merge = all[1..].iter().fold(findings(json), |new, side| match new.is_empty() {
                true => new,
                false => introduced(findings(&side.compact()), new),
            });
            by_merge.iter().all(|finding| finding.issue.level != Level::Error)
        };
        let key = self.collection().map(|collection| &*collection.key);
        let (old, rules) =
            (all[0].compact(), Rules { key, allows: &allows, choose: &|_| Side::Theirs });
        let base = Base { value: value.map(|_| &*old), ..base };
        document::merge(self.syntax(), &base, [&all[1].encode()?, &all[2].encode()?], &rules)
    }

    /// Durably stores a value where `steps` lead now, or with `None` removes it.
    pub fn put_at(&self, steps: &[Step], json: Option<&str>) -> Result<()> {
        let put = |working: &mut super::Working| {
            let mut place = Pointer::root();
            for (nth, step) in steps.iter().enumerate() {
                let list = || working.get(&place).unwrap_or_default();
                place = place.child(match step {
                    Step::Member(key) => key.clone(),
                    Step::Item { field, json: key } => {
                        let is_it =
                            |item: &&str| member(item, field).map(identity) == Some(identity(key));
                        match json::items(&list()).iter().position(is_it) {
                            Some(index) => index.to_string(),
                            None if json.is_none() => return Ok(()),
                            None if nth + 1 == steps.len() && !list().is_empty() => "-".to_owned(),
                            None => {
                                return Err(self
                                    .error(
                                        Code::NotFound,
                                        format!("the item {key} has been removed since"),
                                    )
                                    .with_hint(
                                        "add the item again, or resolve it for the other side",
                                    ));
                            }
                        }
                    }
                });
            }
            match json {
                Some(json) => working.set(&place, json),
                None => working.unset(&place),
            }
        };
        self.write(|drafts| drafts.draft_to_write(self)?.edit(self, put)).map(drop)
    }
}
