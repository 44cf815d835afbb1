//! The kit's patch. It merges objects and sets all else, so unlike a merge patch it can set null.

use serde::Serialize;
use serde_json::Value;
use statekeep::{Code, Document, Error, Result, Transaction, to_json};

use crate::raw::Members;

pub(crate) struct Patch(pub Members);

impl Patch {
    pub fn new(patch: &(impl Serialize + ?Sized)) -> Result<Patch> {
        Members::of(&to_json(patch)?).map(Patch).ok_or_else(|| {
            Error::new(Code::Invalid, "a patch must be a JSON object")
                .with_hint(r#"name the fields to change, as in {"name": "value"}"#)
        })
    }

    /// Patches the object at `pointer`, whose value is `current`.
    pub fn apply<T>(
        &self,
        tx: &mut Transaction,
        document: &Document<T>,
        pointer: &str,
        current: &Value,
    ) -> Result<()> {
        self.0.0.iter().try_for_each(|(key, value)| {
            let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
            match Members::of(value).filter(|_| current[key].is_object()) {
                Some(inner) => Patch(inner).apply(tx, document, &pointer, &current[key]),
                None => tx.set(document, &pointer, value),
            }
        })
    }
}
