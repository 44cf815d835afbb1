//! Who may send the next point: the store that sent the last one, or one that takes over.

use statekeep::internal::replication::Link;
use statekeep::{Code, Error, Result};

use crate::remote::format::{Head, Kind, time_of};
use crate::remote::repository::{Repository, Versioned};

impl Repository {
    /// The head, if its point is the store's own. An attempt that has landed becomes the link's point.
    pub fn head_for(&self, link: &mut Link) -> Result<Versioned> {
        let found = self.head()?;
        self.check_is_writer(&found.head, link)?;
        if link.point != found.head.point_id() {
            (link.point, link.attempts) = (found.head.point_id(), Vec::new());
        }
        Ok(found)
    }

    pub fn check_is_writer(&self, head: &Head, link: &Link) -> Result<()> {
        let newest = head.point_id();
        if newest == link.point || newest.is_some_and(|newest| link.attempts.contains(&newest)) {
            return Ok(());
        }
        self.check_has(head, link.point.as_deref())?;
        let Some(name) = head.point else { return Ok(()) };
        let machine = self.point(name).map(|(point, _)| format!(" on {:?}", point.machine));
        let message = format!(
            "another store{} has published point {}, from {}, so this one sends nothing",
            machine.unwrap_or_default(),
            name.id(),
            time_of(name.at)
        );
        Err(Error::new(Code::Conflict, message).with_path(self.location()).with_hint(
            "take that point with `statekeep remote restore --replace`, or make this store the \
             newest with `statekeep remote takeover`",
        ))
    }

    /// A head that is lost, or older than this store knows, is worked out from the objects.
    pub fn head_to_take_over(&self, link: &Link) -> Result<Versioned> {
        let (found, version) = self.head_as_found()?;
        let head = match found {
            Some(head) if self.check_has(&head, link.point.as_deref()).is_ok() => head,
            found => {
                let listed = self.list_all()?;
                let names = || listed.iter().rev().map(|object| object.name);
                let old = found.unwrap_or_else(|| self.empty_head());
                let mut point = None;
                for name in names().filter(|name| name.kind == Kind::Point) {
                    match self.point(name) {
                        Err(error) if error.code() == Code::Damaged => continue,
                        read => point = Some(read?.0.name),
                    }
                    break;
                }
                let catalogs = names().filter(|name| name.kind == Kind::Catalog);
                let is_fit = |number| point.is_some_and(|point| number <= point.number);
                Head {
                    point,
                    epoch: names().map(|name| name.epoch).fold(old.epoch, u64::max) + 1,
                    catalog: catalogs.filter(|it| is_fit(it.number)).max_by_key(|it| it.epoch),
                    ..old
                }
            }
        };
        Ok(Versioned { head, version })
    }
}
