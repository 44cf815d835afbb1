//! Documents whose app reads them with a plain JSON parser, and discards them if that fails.

use super::handle::Handle;
use super::stored::Stored;
use crate::error::{Error, Result};
use crate::text::json::strict;
use crate::text::{Format, shell};
use crate::warning::Warning;

impl Handle {
    /// Names what the app would fail on in a file that we can read.
    pub(super) fn strictness_warning(&self, stored: &Stored) -> Option<Warning> {
        let (fault, editors) = (self.strictness_fault(stored)?, self.editors());
        let hint = format!("take it out with {editors}, before the app discards the file");
        let warning = Warning::from(fault.with_hint(hint));
        Some(Warning { code: "not_strict", ..warning })
    }

    /// Refuses to save such a file.
    pub(super) fn check_strict(&self, stored: &Stored) -> Result<()> {
        let hint = || format!("take it out first, with {}", self.editors());
        self.strictness_fault(stored).map_or(Ok(()), |fault| Err(fault.with_hint(hint())))
    }

    fn editors(&self) -> String {
        let name = self.name().as_str();
        // Without `./`, such a name would be taken for options.
        let start = if name.starts_with('-') { "./" } else { "" };
        format!("an editor or `statekeep doc edit {start}{}`", shell::word(name))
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
