//! What must hold, whatever the faults.

use std::sync::{Arc, Mutex};

use serde_json::Value;
use statekeep::Result;

use super::site::{BUFFERED, Files, OUTSIDE, SECRET, Site, is_content, without_torn_line};
use super::world::World;
use crate::remote::format::{Body, Name, milliseconds};
use crate::remote::keys::Opened;
use crate::remote::repository::Repository;

/// A point that the head has named.
pub struct Published {
    pub name: Name,
    pub site: Arc<Site>,
    /// As it restored at that moment.
    files: Files,
    is_checked: bool,
}

/// Every file of a point, as a restore reads them.
pub fn read_point(repository: &Repository, name: Name) -> Result<Files> {
    let (listing, _) = repository.listing(name)?;
    let files = listing.entries.iter().filter_map(|(path, entry)| match entry.body {
        Body::File { len, .. } => Some((path.to_text(), entry, Mutex::new(vec![0; len as usize]))),
        _ => None,
    });
    let files = Vec::from_iter(files);
    repository.fetch(files.iter().map(|(_, entry, _)| *entry), |index, parts| {
        let mut file = files[index].2.lock().unwrap();
        parts
            .iter()
            .for_each(|(at, bytes)| file[*at as usize..][..bytes.len()].copy_from_slice(bytes));
        Ok(())
    })?;
    Ok(files.into_iter().map(|(path, _, bytes)| (path, bytes.into_inner().unwrap())).collect())
}

fn content(files: &Files) -> Files {
    files.clone().into_iter().filter(|(name, _)| is_content(name)).collect()
}

/// Short enough for a failure's message.
fn summary(files: &Files) -> Value {
    let hash = |bytes| blake3::hash(bytes).to_string()[..6].to_owned();
    files.iter().map(|(name, bytes)| format!("{name} {} {}", bytes.len(), hash(bytes))).collect()
}

impl World {
    fn observer(&self) -> &Repository {
        self.observer.get().unwrap()
    }

    /// Whether the newest point is the site's own, or the one that it was restored from.
    pub fn may_write(&self, site: &Arc<Site>) -> bool {
        let state = self.state();
        state.published.last().is_none_or(|newest| {
            Arc::ptr_eq(&newest.site, site)
                || state.restored.get(&site.name) == Some(&newest.name.id())
        })
    }

    /// Follows each swap of the head. A new point must be the next, whole, and by a rightful writer.
    pub fn note_head(&self, site: &Arc<Site>, takes_over: bool) {
        let Some(observer) = self.observer.get() else { return };
        let newest = self.state().published.last().map(|point| point.name);
        let found = observer.head().unwrap().head.point;
        if found == newest {
            return;
        }
        let (name, may_write) = (found.unwrap(), self.may_write(site));
        let (point, _) = observer.point(name).unwrap();
        assert_eq!((point.parent, name.number), (newest, newest.map_or(1, |it| it.number + 1)));
        assert!(may_write || takes_over, "{} wrote over another's point", site.name);
        if point.base.is_some() && point.base != point.parent {
            self.count("a point that sums up others");
        }
        let files = read_point(observer, name).unwrap();
        assert!(!files.contains_key(SECRET));
        self.state().published.push(Published {
            name,
            site: site.clone(),
            files,
            is_checked: false,
        });
    }

    /// Comes between steps, when no lock is held.
    pub fn check_new_points(&self) {
        let unchecked = Vec::from_iter(self.state().published.iter_mut().filter_map(|point| {
            let was_checked = std::mem::replace(&mut point.is_checked, true);
            (!was_checked).then(|| (point.name, point.site.clone(), content(&point.files)))
        }));
        for (name, site, files) in unchecked {
            let has_had = site.has_had(&files) || site.record().is_ok() && site.has_had(&files);
            assert!(has_had, "{name} is no state of {}: {}", site.name, summary(&files));
        }
    }

    pub fn check_point(&self, name: Name, files: Files) {
        let is_same = |point: &Published| point.name == name && point.files == files;
        assert!(self.state().published.iter().any(is_same), "{name} is not as it was published");
    }

    /// After a push that met no fault. Without a scan, it need not have seen other programs.
    pub fn check_is_current(&self, site: &Site, point: &str, has_scanned: bool) {
        let sent = self
            .state()
            .published
            .iter()
            .find(|it| it.name.id() == point)
            .map(|it| content(&it.files));
        let [sent, now] = [sent.unwrap(), content(&site.files())].map(|mut files| {
            files.retain(|name, _| has_scanned || !name.starts_with(OUTSIDE));
            files
        });
        assert!(
            sent == now || sent == without_torn_line(now.clone()),
            "point {point} is\n{}, and the store\n{}",
            summary(&sent),
            summary(&now)
        );
    }

    /// After a power cut, the store still has each line that it sent.
    pub fn check_only_durable_was_sent(&self, site: &Arc<Site>) {
        let Ok(files) = site.record() else { return };
        let state = self.state();
        let sent = state.published.iter().rfind(|point| Arc::ptr_eq(&point.site, site));
        // A torn line is sent once it is old, and the next append moves it to quarantine.
        let sent = sent.map(|point| without_torn_line(point.files.clone())).unwrap_or_default();
        if let Some(sent) = sent.get(BUFFERED) {
            assert!(files.get(BUFFERED).unwrap_or(&Vec::new()).starts_with(sent));
        }
    }

    pub fn check_nothing_earlier_is_left(&self) {
        let newest = self.state().published.last().unwrap().name;
        for object in self.observer().list_all().unwrap() {
            assert_eq!(object.name.number, newest.number, "{} is left", object.name);
        }
        self.count("all but the newest");
    }

    /// The history has only published points, all that retention promises, and each is whole.
    pub fn check_history(&self) {
        self.check_new_points();
        let observer = self.observer();
        let head = observer.head().unwrap().head;
        let history = observer.history(&head).unwrap();
        for name in &history.points {
            self.check_point(*name, read_point(observer, *name).unwrap());
        }
        let repository = Repository::clone(observer);
        let opened = Opened {
            repository,
            key: None,
            location: String::new(),
            is_two_way: false,
            link: None,
        };
        assert_eq!(opened.verify(&head).unwrap().points, history.points.len() as u64);
        let state = self.state();
        let clocks = state.sites.iter().map(|site| site.app_on(&site.machine.process()).now());
        let now = milliseconds(clocks.max().unwrap());
        for Published { name, .. } in &state.published {
            let is_young = name.at + self.keep_all.as_millis() as u64 > now;
            let must_stay = is_young && name.number >= state.floor || Some(*name) == head.point;
            assert!(!must_stay || history.points.contains(name), "{name} was dropped");
        }
    }
}
