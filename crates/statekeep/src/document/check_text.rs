//! What a save would find in an editor's text, and where, without saving it.

use serde::Serialize;

use super::Document;
use super::draft::{Draft, findings};
use super::reading::Reading;
use super::validate::{Finding, introduced};
use crate::error::{Code, Error, Issue, Level, Result};
use crate::text::json::Text;

/// Finding a place costs a pass over the text.
const MAX_REMARKS: usize = 100;

/// An issue, and its place in a text. It serializes as the issue, with `line` and `column`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remark {
    /// What is wrong. Its level is `error` only if it would refuse a save.
    #[serde(flatten)]
    pub issue: Issue,
    /// The line of the value, or of the nearest one around it that is there, counted from 1.
    pub line: u64,
    /// The column likewise, in characters.
    pub column: u64,
}

impl<T> Document<T> {
    /// The first 100 things that are wrong with `bytes` as this document's file, errors first.
    ///
    /// [`put_text`](Self::put_text) refuses them exactly if one is an error. Bad syntax is a remark
    /// too, and a bad value that the file has already is a warning. Nothing is written, and it
    /// fails only if the file cannot be read.
    pub fn check_text(&self, bytes: &[u8]) -> Result<Vec<Remark>> {
        let handle = &*self.handle;
        handle.before_read()?;
        let mut draft = Draft::new(handle, handle.find_on_disk()?);
        let findings = |reading| findings(handle, reading);
        let put = handle.decode(bytes).and_then(|text| draft.put_text(handle, text));
        match put.and_then(|()| handle.check_strict(&*draft.stored()?)) {
            Err(error) if error.code() == Code::Io => return Err(error),
            Err(error) => return Ok(vec![Remark::of_refusal(&error)]),
            Ok(()) => {}
        }
        let stored = draft.stored()?;
        let after = || findings(Reading::of(handle, &stored)?);
        let before = || findings(Reading::of(handle, &draft.found.stored).unwrap_or_default());
        let new = introduced(before()?, after()?);
        let old = introduced(introduced(before()?, after()?), after()?);
        let text = handle.decode(bytes)?;
        let all = new.iter().map(|it| (it, true)).chain(old.iter().map(|it| (it, false)));
        let mut remarks: Vec<_> =
            all.take(MAX_REMARKS).map(|(it, is_new)| Remark::of(it, is_new, &text)).collect();
        remarks.sort_by_key(|it| (std::cmp::Reverse(it.issue.level), it.line, it.column));
        Ok(remarks)
    }
}

impl Remark {
    fn of_refusal(error: &Error) -> Remark {
        let hint = error.hint().map(|hint| format!("; {hint}")).unwrap_or_default();
        let issue = Issue::error("", format!("{}{hint}", error.message()));
        Remark { issue, line: error.line().unwrap_or(1), column: error.column().unwrap_or(1) }
    }

    fn of(finding: &Finding, is_new: bool, text: &Text) -> Remark {
        let mut issue = finding.in_document();
        if !is_new {
            issue.level = Level::Warning;
        }
        let pointer = finding.pointer();
        let mut around = (1..=pointer.segments().len())
            .rev()
            .map(|depth| text.position_of(&pointer.segments()[..depth].iter().cloned().collect()));
        let (line, column) = around.find_map(|position| position).unwrap_or((1, 1));
        Remark { issue, line, column }
    }
}
