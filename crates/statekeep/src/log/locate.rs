//! Finding a cursor's record again, wherever a repair or an outside edit has moved it.

use super::parts::{Parts, Place};
use super::scan::{Scan, Scanned};
use super::{Cursor, RawLog};
use crate::error::Result;
use crate::warning::Warning;

impl RawLog {
    /// Where a cursor's record is now, with a warning unless it has stayed. `None` if it is gone.
    pub(super) fn locate(&self, parts: &mut Parts, cursor: Cursor) -> Result<Option<Place>> {
        let place = cursor.place;
        if parts.record_at(self, place)?.is_some_and(|record| Cursor::of(&record, place) == cursor)
        {
            return Ok(Some(place));
        }
        if parts.get(place.segment()).is_none() && place < parts.end() {
            self.warn_of_move("the cursor's segment is gone, so reading goes on from the next");
            return Ok(Some(place));
        }
        // The cursor's segment can be past the active file's, since numbering restarts if the
        // segment list is lost and all segments are pruned.
        let segment = place.segment().min(parts.active.segment);
        let middle = parts.line_around(self, Place::new(segment, place.offset()))?.end;
        // Search backwards first. Among equal records, an earlier match only repeats some of the
        // log, while a later one would skip some.
        let before = Scan::new(Place::new(segment, 0)..middle, true);
        let behind = Scan::new(middle..Place::new(segment, u64::MAX), false);
        for scan in [before, behind] {
            if let Some(found) = self.first_in(scan, parts, |it| it.hash == cursor.hash)? {
                self.warn_of_move(
                    "the file was rewritten, so the cursor's record was found by its content",
                );
                return Ok(Some(found.place));
            }
        }
        Ok(None)
    }

    /// The cursors of the newest records, the newest first.
    pub(super) fn last_cursors(&self, parts: &mut Parts, count: usize) -> Result<Vec<Cursor>> {
        let (scan, mut cursors) = (Scan::new(Place::default()..Place::END, true), Vec::new());
        self.first_in(scan, parts, |cursor| {
            cursors.push(*cursor);
            cursors.len() == count
        })?;
        Ok(cursors)
    }

    pub(super) fn warn_of_move(&self, message: &str) {
        let hint = "check the records around that place; some may be missed or seen twice";
        let warning = Warning::new("cursor_moved", message);
        self.store.warn(warning.with_path(&**self.path).with_hint(hint));
    }

    fn first_in(
        &self,
        mut scan: Scan,
        parts: &mut Parts,
        mut wanted: impl FnMut(&Cursor) -> bool,
    ) -> Result<Option<Cursor>> {
        while let Some(found) = scan.next(self, parts)? {
            let Scanned::Record(at) = found else { continue };
            let (record, place) = scan.record(&at);
            let cursor = Cursor::of(record, place);
            if wanted(&cursor) {
                return Ok(Some(cursor));
            }
        }
        Ok(None)
    }
}
