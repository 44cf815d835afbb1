//! Making this store's content the newest point, on either kind of remote.

use statekeep::Result;

use super::Remote;
use super::link::link_of;
use super::push::{Mode, Pushed, Pusher};
use super::sync::{Manner, Syncer};

impl Remote {
    /// Makes this store's content the newest point, whoever sent the last. Earlier points stay.
    ///
    /// It sends every byte again, so it also mends a remote whose description, head or newest point
    /// is damaged. After damage it verifies the remote, and warns of what is still wrong.
    /// The other stores of a two-way remote then join it anew. It fails as [`Remote::push`] does.
    pub fn takeover(&self) -> Result<Pushed> {
        let pushed = if self.is_two_way()? {
            Pushed { point: Syncer::new(self)?.sync(Manner::Takeover, true)?.point, changed: true }
        } else {
            Pusher::new(self)?.push_once(Mode::Takeover)?
        };
        // The point is published, so what fails from here on is a warning.
        self.mend().unwrap_or_else(|error| self.app.warn(error.into()));
        Ok(pushed)
    }

    /// Puts the description back, and sees whether the damage that was known is gone.
    fn mend(&self) -> Result<()> {
        let link = link_of(&self.app.inspect()?)?;
        let opened = self.open_linked(&link)?;
        opened.repository.put_back_description()?;
        link.damage.map_or(Ok(()), |_| self.verify_opened(&opened).map(drop))
    }
}
