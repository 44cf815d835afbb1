//! Documents whose app reads them with a plain JSON parser, and discards them if that fails.

use super::handle::Handle;
use super::stored::Stored;
use crate::error::{Error, Result};
use crate::text::Format;
use crate::text::json::strict;
use crate::warning::Warning;

impl Handle {
    /// Names what the app would fail on in a file that we can read.
    pub(super) fn strictness_warning(&self, stored: &Stored) -> Option<Warning> {
        let hint =
            "take it out with an editor or `statekeep doc edit`, before the app discards the file";
        let warning = Warning::from(self.strictness_fault(stored)?.with_hint(hint));
        Some(Warning { code: "not_strict", ..warning })
    }

    /// Refuses to save such a file.
    pub(super) fn check_strict(&self, stored: &Stored) -> Result<()> {
        let hint = "take it out first, with an editor or `statekeep doc edit`";
        self.strictness_fault(stored).map_or(Ok(()), |fault| Err(fault.with_hint(hint)))
    }

    fn strictness_fault(&self, stored: &Stored) -> Option<Error> {
        let is_strict = self.spec().strict_json.unwrap_or(self.contents().strict_json);
        if !is_strict
            || self.given.ending() != "json"
            || self.format() != Format::Json
            || stored.text.is_err()
        {
            return None;
        }
        let (what, line) = strict::first_extension(stored.bytes.as_ref()?)?;
        let message = format!("the app reads only strict JSON, and the file has {what}");
        Some(Error::invalid(message).with_path(&self.path).with_line(line))
    }
}
