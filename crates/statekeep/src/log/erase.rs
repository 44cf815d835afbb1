//! Taking a text out of one log.

use std::sync::Arc;

use super::RawLog;
use super::drafts::Drafts;
use super::edits::Edits;
use super::pack::Packing;
use super::rewrite::{Job, Rewrite};
use crate::engine::Staging;
use crate::error::{Error, IoContext, Result};
use crate::format::name::FileName;
use crate::store::{Locked, Participant, Plan, Report, Store};
use crate::text::eraser::Eraser;

impl Store {
    /// Rewrites the log without the text. It keeps its time, and stays packed if it was.
    ///
    /// Unless the lock is `held`, appends go on meanwhile.
    pub(crate) fn erase_in_log<'a>(
        &'a self,
        name: &FileName,
        eraser: &Arc<Eraser>,
        held: &mut Option<Locked<'a>>,
    ) -> Result<()> {
        let log = RawLog::reaching(self, name.clone(), self.resolve(name)?);
        log.check_changeable()?;
        let archive = log.find_archive()?.map(|(name, _)| self.folder().file(&name));
        if let Some(path) = &archive {
            if self.disk().read_link(path).or_cannot("look at", path)?.is_some() {
                return Err(Error::invalid("the packed log is a symlink")
                    .with_hint("put the file in the link's place, and erase again"));
            }
            self.with_lock(held, |locked| log.reconcile(locked, false))?;
        }
        let edits = Edits::erasing(eraser.clone());
        let job = Job { origin: log.clone(), target: log.clone(), edits, copies: false };
        let (mut drafts, mut plan) = (Drafts::default(), Plan::default());
        drafts.rewrite(&log, job.edits.clone())?;
        drafts.restructuring.ahead = Rewrite::ahead(job)?;
        self.with_lock(held, |locked| {
            drafts.prepare(locked, &mut plan, &mut Report::default())?;
            locked.commit(&mut plan)?;
            drafts.committed(locked);
            Ok(())
        })?;
        if archive.is_some() {
            // If packing fails, the log stays unpacked, and the text is still gone.
            let _ = Packing::prepare(&log, &mut Staging::default())
                .and_then(|ahead| self.with_lock(held, |locked| log.pack(locked, ahead)));
        }
        Ok(())
    }
}
