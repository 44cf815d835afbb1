//! Having Linux report changes to files, through the `notify` crate.
//!
//! The kernel watches inodes, and we follow names. So each folder on the way to a name is watched
//! too, which shows a save by rename, a replaced folder, and a folder that does not exist yet.
//! Writes in those folders are not asked for, or each write in `$HOME` would wake the process.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use notify::{Config, ErrorKind, Event, EventKindMask, INotifyWatcher, RecursiveMode, Watcher};

use super::{Disk, OnChange, Watching};

/// `None` if some change would go unreported, as when the user's limit on watches is reached.
pub fn watch(disk: &dyn Disk, paths: &[PathBuf], on_change: OnChange) -> Option<Watching> {
    // A server that nobody listens to must not use up the user's few inotify instances.
    if paths.is_empty() {
        return Some(Box::new(()));
    }
    let targets = paths.iter().filter_map(|path| disk.follow_links(path).ok());
    let wanted: HashSet<_> = paths.iter().cloned().chain(targets).collect();
    let on_way: BTreeSet<_> =
        wanted.iter().flat_map(|path| path.ancestors()).map(Path::to_owned).collect();
    if on_way.iter().any(|path| disk.network_filesystem(path).is_some()) {
        return None;
    }
    let (names, files) = (on_way.clone(), wanted.clone());
    let matters = move |path: &PathBuf| {
        on_way.contains(path) || path.parent().is_some_and(|folder| wanted.contains(folder))
    };
    let handler = Arc::new(move |event: notify::Result<Event>| {
        // After an error or an overflow of the queue, anything may have changed.
        if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(&matters)) {
            on_change();
        }
    });
    let writes = EventKindMask::MODIFY_DATA;
    // A folder comes before its entries, so one that appears meanwhile is reported.
    let of_names = watcher(&names, EventKindMask::CORE - writes, handler.clone())?;
    Some(Box::new((of_names, watcher(&files, writes, handler)?)))
}

/// In `notify`, all the paths of one watcher have the same kinds of events.
fn watcher<'a>(
    paths: impl IntoIterator<Item = &'a PathBuf>,
    kinds: EventKindMask,
    handler: Arc<impl Fn(notify::Result<Event>) + Send + Sync + 'static>,
) -> Option<INotifyWatcher> {
    let config = Config::default().with_event_kinds(kinds);
    let mut watcher = INotifyWatcher::new(move |event| handler(event), config).ok()?;
    for path in paths {
        match watcher.watch(path, RecursiveMode::NonRecursive).map_err(|error| error.kind) {
            Ok(()) | Err(ErrorKind::PathNotFound) => {}
            Err(ErrorKind::Io(error))
                if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {}
            Err(_) => return None,
        }
    }
    Some(watcher)
}

#[cfg(test)]
#[allow(clippy::disallowed_methods, reason = "the test acts as another program")]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;
    use std::sync::mpsc;
    use std::time::Duration;

    use super::*;
    use crate::platform::disk::RealDisk;

    type Change = fn(&Path) -> std::io::Result<()>;

    #[test]
    fn every_way_to_change_what_a_name_reaches_is_reported() {
        let cases: [(&str, Change); 9] = [
            ("app/data/a", |at| fs::write(at.join("app/data/a"), "in place")),
            ("app/data/a", |at| fs::rename(at.join("dotfiles/b"), at.join("app/data/a"))),
            ("app/data/a", |at| fs::remove_file(at.join("app/data/a"))),
            ("app/data/a", |at| fs::rename(at.join("app"), at.join("app.old"))),
            ("app/data/new/a", |at| fs::create_dir(at.join("app/data/new"))),
            ("app/data/link", |at| fs::write(at.join("dotfiles/b"), "the target")),
            ("app/data/dangling", |at| fs::write(at.join("dotfiles/c"), "the target")),
            ("linked/a", |at| fs::remove_file(at.join("linked"))),
            ("app/data", |at| fs::write(at.join("app/data/any"), "in the folder")),
        ];
        for (nth, (name, change)) in cases.into_iter().enumerate() {
            let home = tempfile::tempdir().unwrap();
            let at = |name: &str| home.path().join(name);
            ["app/data", "dotfiles"].iter().for_each(|it| fs::create_dir_all(at(it)).unwrap());
            ["app/data/a", "dotfiles/b"].iter().for_each(|it| fs::write(at(it), "").unwrap());
            symlink("../../dotfiles/b", at("app/data/link")).unwrap();
            symlink("../../dotfiles/c", at("app/data/dangling")).unwrap();
            symlink("app/data", at("linked")).unwrap();

            let (report, reports) = mpsc::channel();
            let on_change = Box::new(move || _ = report.send(()));
            let _watching = watch(&RealDisk::default(), &[at(name)], on_change).unwrap();
            change(home.path()).unwrap();
            assert!(reports.recv_timeout(Duration::from_secs(60)).is_ok(), "case {nth}");
        }
    }
}
