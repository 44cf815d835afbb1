//! Reading a whole log to say what is wrong with it.

use serde::Serialize;

use super::read::{NON_FINITE, Reader};
use super::segment_list::{Loss, LossKind};
use super::state::LogState;
use super::{Log, Query, RawLog};
use crate::error::{IoContext, Result};
use crate::warning::Warning;

/// More are counted and not listed, so that memory stays bounded.
const MAX_PROBLEMS: usize = 1000;

/// What [`Log::verify`] or [`Store::verify`](crate::Store::verify) found.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Verification {
    /// How many records can be read.
    pub records: u64,
    /// Damaged lines, records that break the schema, and files changed from outside.
    pub problems: Vec<Warning>,
}

impl Verification {
    /// Whether there is no problem, or only a torn last line, which the next append mends, or a
    /// `NaN` that reads as `null`.
    pub fn is_sound(&self) -> bool {
        self.problems.iter().all(|problem| ["torn_tail", NON_FINITE].contains(&problem.code))
    }
}

impl<T> Log<T> {
    /// Checks every line, and compares the files with what statekeep wrote. It changes nothing.
    ///
    /// What was deleted, shortened or altered from outside is reported until [`Log::repair`] or
    /// [`Log::remove`] accepts it. A log that is not declared, and never had a file, is
    /// `not_found`.
    pub fn verify(&self) -> Result<Verification> {
        let verification = self.raw.current()?.verify()?;
        if verification.records == 0 && verification.problems.is_empty() {
            self.check_exists()?;
        }
        Ok(verification)
    }
}

impl RawLog {
    pub(super) fn verify(&self) -> Result<Verification> {
        let mut reader = Reader::new(self, &Query::new())?;
        let mut problems: Vec<_> =
            reader.state.list_damage.iter().map(|it| (**it).clone()).collect();
        for loss in self.losses(&reader.state)? {
            problems.push(loss.warning(self, reader.state.parts.path(self, loss.segment)));
        }
        let (mut records, mut unlisted) = (0, 0);
        let mut report = |_: &RawLog, problem| match problems.len() < MAX_PROBLEMS {
            true => problems.push(problem),
            false => unlisted += 1,
        };
        while reader.advance_reporting(&mut report)? {
            records += 1;
            if let Some((record, place)) = reader.current()
                && let Err(error) = self.check_schema(record)
            {
                let error =
                    reader.blame(error, place).with_hint("correct the record or the schema");
                report(self, error.into());
            }
        }
        if unlisted > 0 {
            let rest = Warning::new("damaged", format!("{unlisted} more lines have problems"));
            problems.push(rest.with_path(&**self.path));
        }
        for problem in &mut problems {
            problem.hint = problem.hint.as_deref().map(|it| self.store.app().complete_commands(it));
        }
        Ok(Verification { records, problems })
    }

    /// The losses that the segment list remembers, and those that the files show now.
    pub(super) fn losses(&self, state: &LogState) -> Result<Vec<Loss>> {
        if self.spec.is_rewritten {
            return Ok(Vec::new());
        }
        let mut losses = state.list.losses.clone();
        let mut add = |segment, kind: Option<LossKind>| {
            let loss = kind.map(|kind| Loss { segment, kind });
            losses.extend(loss.filter(|loss| !losses.contains(loss)));
        };
        for sealed in state.list.segments.iter().filter(|_| self.spec.segment_bytes.is_some()) {
            let path = self.segment_path(sealed.number);
            let packed = state.parts.packed_segment(sealed.number);
            let kind = match packed.map_or_else(|| self.open_file(&path), |it| Ok(Some(it)))? {
                Some(file) => {
                    let len = file.stat().or_cannot("read", &path)?.signature.len;
                    self.loss_in_segment(state, sealed, len, file.crc(0, 0..len, &path)?)?
                }
                // The list is loaded again, since a prune may have removed this segment after the
                // state was taken.
                None => (self.load_segment_list()?.0.segments.iter())
                    .any(|now| now.number == sealed.number && !now.pruning)
                    .then_some(LossKind::Deleted),
            };
            add(sealed.number, kind);
        }
        add(state.parts.active.segment, self.loss_in_active(state, true)?);
        Ok(losses)
    }
}
