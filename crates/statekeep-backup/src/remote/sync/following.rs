//! Reading the newest point, and finding the store's place in the history that leads to it.

use std::collections::BTreeMap;

use statekeep::internal::replication::Link;
use statekeep::internal::sync::Position;
use statekeep::{Code, Error, Result, Warning};

use super::Run;
use super::session::Session;
use crate::remote::format::{HEAD, Head, Name, Sharing, number_of};
use crate::remote::listing::Listing;
use crate::remote::repository::Versioned;

impl Session {
    /// A base that is damaged, or from an earlier joining, gives way to an empty one.
    pub fn refresh_base(&mut self) -> Result<()> {
        match self.base.refresh() {
            Ok(()) if self.base.position().member == self.member => return Ok(()),
            Ok(()) => {}
            Err(error) if error.code() == Code::Damaged => {
                let hint = "the store is merged as if it were new here, which loses no file";
                self.store.warn(Warning::from(error).with_hint(hint));
            }
            Err(error) => return Err(error),
        }
        self.start_over(0, Vec::new())
    }

    fn start_over(&mut self, era: u64, erased: Vec<String>) -> Result<()> {
        let (member, writer) = (self.member.clone(), self.new_writer());
        self.base.reset(Position { member, writer, era, erased, ..Position::default() })
    }

    fn new_writer(&self) -> String {
        format!("{:016x}", self.store.app().random() as u64)
    }

    /// Reads the head, and brings the listing and the store's own attempts up to it.
    pub fn follow(&mut self, run: &mut Run) -> Result<Versioned> {
        let found = match self.head.take() {
            Some(found) if self.repository.objects.is_at(HEAD, found.version.as_deref())? => found,
            _ => self.repository.head()?,
        };
        self.head = Some(found.clone());
        self.read_listing(found.head.point)?;
        self.find_place(&found.head, run).map(|()| found)
    }

    /// Whether a collection has begun since the head was read, which may have deleted objects.
    pub fn was_pruned(&self) -> Result<bool> {
        let Some(found) = &self.head else { return Ok(false) };
        Ok(self.repository.head()?.head.epoch != found.head.epoch)
    }

    /// Reads only the points that the listing does not build on already.
    fn read_listing(&mut self, newest: Option<Name>) -> Result<()> {
        if self.listing.point() == newest {
            return Ok(());
        }
        let (mut unread, mut chain, mut is_later) = (newest, Vec::new(), false);
        while let Some(name) = unread {
            let (point, data) = self.repository.point(name)?;
            let sharing = point.sharing.as_ref().ok_or_else(|| self.repository.altered(name))?;
            is_later |=
                chain.is_empty() && sharing.follows(self.sharing().era, &self.sharing().writers);
            unread = point.base.filter(|base| !(is_later && self.listing.chain.contains(base)));
            self.recent.insert(name, data);
            chain.push(point);
        }
        let mut listing =
            if is_later { std::mem::take(&mut self.listing) } else { Listing::default() };
        for point in chain.into_iter().rev() {
            let name = point.name;
            listing.apply(point).map_err(|why| self.repository.damaged(name, &why))?;
        }
        self.set_listing(listing);
        Ok(())
    }

    pub fn set_listing(&mut self, listing: Listing) {
        self.recent.retain(|name, _| listing.chain.contains(name));
        (self.listing, self.is_cached) = (listing, false);
    }

    fn find_place(&mut self, head: &Head, run: &mut Run) -> Result<()> {
        let (sharing, mut position) = (self.sharing().clone(), self.base.position().clone());
        let last = sharing.writers.get(&position.writer);
        let landed = last.filter(|last| self.base.attempts().any(|attempt| attempt == *last));
        if let Some(point) = landed {
            if position.era != sharing.era {
                (position.era, position.writers) = (sharing.era, BTreeMap::new());
            }
            position.writers.insert(position.writer.clone(), point.clone());
            position.point = Some(point.clone());
            run.synced.sent += run.doubtful.take_if(|it| it.0 == *point).map_or(0, |it| it.1);
        }
        if sharing.era > position.era {
            if position.point.is_some() {
                let message = "another store took the remote over, so this one joins it anew";
                let warning = Warning::new("remote_differs", message);
                self.store.warn(warning.with_path(self.repository.location()));
            }
            return self.start_over(sharing.era, position.erased);
        } else if !sharing.follows(position.era, &position.writers) {
            return Err(self.went_backwards(head));
        } else if last != position.writers.get(&position.writer) {
            // The directory was copied, and the copy has published. It keeps the name.
            position.writer = self.new_writer();
        }
        let may_land = |attempt: &str| number_of(Some(attempt)) > head.number();
        self.base.settle(position, landed.map(String::as_str), may_land)
    }

    fn went_backwards(&self, head: &Head) -> Error {
        let [newest, known] = [head.point_id(), self.base.position().point.clone()];
        let [newest, known] = [newest, known].map(|it| it.unwrap_or_else(|| "none".into()));
        let message = format!(
            "the remote went backwards: its newest point is {newest}, which does not build on \
             {known}, and this machine has seen that"
        );
        Error::new(Code::Conflict, message).with_path(self.repository.location()).with_hint(
            "find out who put an older copy there; then run `statekeep remote takeover` on one \
             machine, and the others merge with it",
        )
    }

    /// The position of a store that has merged the listing's point.
    pub fn position_at_listing(&self) -> Position {
        let (Sharing { era, writers, .. }, point) = (self.sharing(), self.listing.point());
        let (era, writers, point) = (*era, writers.clone(), point.map(|point| point.id()));
        Position { point, era, writers, ..self.base.position().clone() }
    }

    /// Forgets what was shared, and gives the head to replace. Tombstones are kept if they can be read.
    pub fn prepare_takeover(&mut self, run: &Run) -> Result<Versioned> {
        let Position { point, era, erased, .. } = self.base.position().clone();
        let found = self.repository.head_to_take_over(&Link { point, ..Link::default() })?;
        self.head = None;
        match self.read_listing(found.head.point) {
            Err(error) if error.code() != Code::Damaged => Err(error),
            _ if run.round == 1 => self.start_over(era, erased).map(|()| found),
            _ => Ok(found),
        }
    }
}
