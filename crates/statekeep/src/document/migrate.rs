//! Bringing a stored value to the newest version.
//!
//! An array has no place for a version field, so in a collection each item is versioned alone.

use serde_json::Value;

use super::handle::Handle;
use super::layers::changed_leaves;
use crate::app::Migration;
use crate::error::{Code, Error, Result};
use crate::text::json::{self, Absent, Kind, Pointer, Text};

impl Handle {
    /// Runs the pending steps. Gives the reason, if there is one, why the result may not be written.
    pub(super) fn migrate(&self, text: &mut Text) -> Result<Option<Error>> {
        let Some(field) = self.version_field() else { return Ok(None) };
        if self.collection().is_none() {
            return self.migrate_value(text, field);
        }
        let (list, mut frozen) = (text.compact(), None);
        for (place, item) in objects_in(&list) {
            let version = json::find(item, &Pointer::root().child(field));
            if version_of(version) != Some(self.spec().migrations.len()) {
                let mut migrated = Text::new(item)?;
                frozen = frozen.or(self.migrate_value(&mut migrated, field)?);
                text.set(&place, &migrated.compact())?;
            }
        }
        Ok(frozen)
    }

    /// As `migrate`, for an outside layer. Values that the steps would add even to an empty file
    /// are left out. Nobody wrote them, and they would hide the lower layers' values.
    pub(super) fn migrate_layer(&self, text: &mut Text) -> Result<Option<Error>> {
        let Some(field) = self.version_field() else { return Ok(None) };
        let (written, version) = (text.clone(), Pointer::root().child(field));
        let (frozen, mut empty) = (self.migrate(text)?, Text::new("{}")?);
        empty.set(&version, written.get(&version).as_deref().unwrap_or("0"))?;
        if self.migrate(&mut empty).is_ok() {
            for place in changed_leaves(None, &empty.compact()) {
                let is_added =
                    written.kind(&place).is_none() && text.get(&place) == empty.get(&place);
                if is_added && place != version {
                    text.remove(&place)?;
                }
            }
        }
        Ok(frozen)
    }

    fn migrate_value(&self, text: &mut Text, field: &str) -> Result<Option<Error>> {
        let (steps, place) = (&self.spec().migrations, Pointer::root().child(field));
        let newest = steps.len();
        let Some(version) = version_of(text.get(&place).as_deref()) else {
            let error = self.error(Code::Invalid, format!("{field:?} is not a whole number"));
            return Ok(Some(error.with_hint("set it to the number of migrations already applied")));
        };
        let Some(pending) = steps.get(version..) else {
            let message = format!("the document is at version {version}; this app knows {newest}");
            let error = self.error(Code::TooNew, message);
            return Ok(Some(
                error.with_hint("it can be read; to change it, use the newer release"),
            ));
        };
        for (number, step) in (version + 1..).zip(pending) {
            let applied = match step {
                Migration::Patch(operations) => text.patch(operations, Absent::Skip).map(drop),
                Migration::Function(function) => run_function(text, &**function),
                Migration::Unavailable => {
                    let message = format!("migration {number} is code that only the app can run");
                    let error = self.error(Code::TooNew, message);
                    return Ok(Some(error.with_hint("let the app write the document once")));
                }
            };
            applied.map_err(|cause| {
                self.error(Code::Invalid, format!("migration {number} failed: {}", cause.message()))
                    .with_hint("the file is unchanged; correct it or the migration")
                    .with_source(cause)
            })?;
            if text.kind(&Pointer::root()) == Some(Kind::Object) {
                text.set(&place, &number.to_string())?;
            }
        }
        Ok(self.check_versionable(text).err())
    }

    /// Finishes an edit. A value without a version is new, so it gets the newest one.
    pub(super) fn settle_version(&self, text: &mut Text) -> Result<()> {
        let Some(field) = self.version_field() else { return Ok(()) };
        let places = if self.collection().is_some() {
            objects_in(&text.compact()).map(|(place, _)| place).collect()
        } else {
            self.check_versionable(text)?;
            vec![Pointer::root()]
        };
        for place in places.iter().map(|place| place.child(field)) {
            if text.kind(&place).is_none() {
                text.set(&place, &self.spec().migrations.len().to_string())?;
            }
        }
        self.migrate(text)?.map_or(Ok(()), Err)
    }

    /// `json` with the newest version, if it is an object that names none.
    pub(super) fn versioned(&self, json: &str) -> String {
        match self.version_field() {
            Some(field) if Kind::of(json.as_bytes()) == Kind::Object => {
                let newest = self.spec().migrations.len();
                json::overlay(&format!("{{{}:{newest}}}", json::quote(field)), json)
            }
            _ => json.to_owned(),
        }
    }

    /// Without its version, a value would be migrated again on every read.
    fn check_versionable(&self, text: &Text) -> Result<()> {
        match text.kind(&Pointer::root()) {
            Some(Kind::Object) => Ok(()),
            _ => Err(self
                .error(Code::Invalid, "a document with migrations must be an object")
                .with_hint("an object has a place for the version field")),
        }
    }
}

fn objects_in(list: &str) -> impl Iterator<Item = (Pointer, &str)> {
    (json::items(list).into_iter().enumerate())
        .filter(|(_, item)| Kind::of(item.as_bytes()) == Kind::Object)
        .map(|(index, item)| (Pointer::root().child(index.to_string()), item))
}

fn version_of(field: Option<&str>) -> Option<usize> {
    let number: f64 = field.map_or(Some(0.0), |json| json.parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

fn run_function(text: &mut Text, function: &dyn Fn(&mut Value) -> Result<()>) -> Result<()> {
    let mut value: Value = json::from_slice(text.compact().as_bytes())?;
    let before = json::to_string(&value)?;
    function(&mut value)?;
    text.apply_difference(&Pointer::root(), &before, &json::to_string(&value)?, None).map(drop)
}
