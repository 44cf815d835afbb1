//! Writing an archive's entries into an empty folder, and nowhere else.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, ErrorKind, Write};
use std::path::{Path, PathBuf};

use statekeep::{Error, Result, Warning};

use crate::archive::{Attributes, Item, claimed_twice, is_counted};

/// Links are made last, once the archive is known to be sound, so no path leads through one.
pub(crate) struct Unpacker<'a> {
    root: PathBuf,
    location: &'a str,
    folders: Vec<Attributes>,
    links: Vec<(PathBuf, PathBuf)>,
    skipped: Vec<Warning>,
}

impl<'a> Unpacker<'a> {
    pub fn new(root: PathBuf, location: &'a str) -> Unpacker<'a> {
        Unpacker { root, location, folders: Vec::new(), links: Vec::new(), skipped: Vec::new() }
    }

    pub fn take(&mut self, item: Item) -> Result<()> {
        match item {
            Item::Header(_) => {}
            Item::Unfit(warning) => self.skipped.push(warning.clone()),
            Item::Link(link, target) => self.links.push((link.path.clone(), target.to_owned())),
            Item::Folder(folder) => {
                self.at(&folder.path, create_private_folder)?;
                self.folders.push(folder.clone());
            }
            Item::File(attributes, content) => {
                let file = self.at(&attributes.path, create_private)?;
                let written = copy(content, &file).and_then(|()| stamp(&file, attributes));
                written.map_err(|cause| self.failed(&attributes.path, cause))?;
            }
        }
        Ok(())
    }

    /// Makes an empty file, for [`Unpacker::reopen`] to fill in any order.
    pub fn begin_file(&self, path: &Path) -> Result<()> {
        self.at(path, create_private).map(drop)
    }

    /// Lets `work` write a file that was begun. Several threads may do so at once.
    pub fn reopen(&self, path: &Path, work: impl FnOnce(&File) -> io::Result<()>) -> Result<()> {
        let file = OpenOptions::new().write(true).open(self.root.join(path));
        file.and_then(|file| work(&file)).map_err(|cause| self.failed(path, cause))
    }

    /// Gives a file that was begun its mode and time.
    pub fn end_file(&self, attributes: &Attributes) -> Result<()> {
        self.reopen(&attributes.path, |file| stamp(file, attributes))
    }

    /// Makes the links, and gives the folders their modes and times, innermost first.
    /// Gives a warning for each entry that this system cannot hold.
    pub fn finish(mut self) -> Result<Vec<Warning>> {
        for (path, target) in &self.links {
            // With an earlier link in the way, this one would be made wherever that leads.
            if path
                .ancestors()
                .any(|step| step != Path::new("") && self.root.join(step).is_symlink())
            {
                return Err(self.failed(path, ErrorKind::AlreadyExists.into()));
            }
            if !self.at(path, |path| link(target, path))? {
                self.skipped.push(link_refused(path, target));
            }
        }
        for folder in self.folders.iter().rev().filter(|_| cfg!(unix)) {
            let stamped =
                File::open(self.root.join(&folder.path)).and_then(|it| stamp(&it, folder));
            stamped.map_err(|cause| self.failed(&folder.path, cause))?;
        }
        Ok(self.skipped)
    }

    /// Creates something, and first the folders on its way if the archive has not named them.
    fn at<T>(&self, relative: &Path, create: impl Fn(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.root.join(relative);
        let created = create(&path).or_else(|cause| {
            if cause.kind() != ErrorKind::NotFound {
                return Err(cause);
            }
            let missing: Vec<_> = path.ancestors().skip(1).take_while(|up| !up.exists()).collect();
            missing.into_iter().rev().try_for_each(create_private_folder)?;
            create(&path)
        });
        created.map_err(|cause| self.failed(relative, cause))
    }

    fn failed(&self, relative: &Path, cause: io::Error) -> Error {
        cause.downcast::<Error>().unwrap_or_else(|cause| match cause.kind() {
            // The reader has compared the paths, so this filesystem tells fewer names apart.
            ErrorKind::AlreadyExists | ErrorKind::NotADirectory => {
                claimed_twice(relative, self.location)
                    .with_hint("restore it on a filesystem that tells capitals from small letters")
            }
            _ => Error::io("write", self.root.join(relative), cause),
        })
    }
}

fn copy(content: &mut dyn BufRead, mut file: &File) -> io::Result<()> {
    while let piece @ [_, ..] = content.fill_buf()? {
        file.write_all(piece)?;
        let count = piece.len();
        content.consume(count);
    }
    Ok(())
}

fn stamp(file: &File, attributes: &Attributes) -> io::Result<()> {
    file.set_modified(attributes.modified)?;
    let found = file.metadata()?;
    let mut permissions = found.permissions();
    // The backup may be of a read-only copy, and the restore has to write statekeep's own files.
    let needed = if found.is_dir() { 0o700 } else { 0o600 };
    let mode = attributes.mode | if is_counted(&attributes.path) { 0 } else { needed };
    cfg_select! {
        unix => {
            // Under `sudo`, an archive must not be able to plant a set-user-id program.
            let kept = if found.is_dir() { 0o3777 } else { 0o777 };
            std::os::unix::fs::PermissionsExt::set_mode(&mut permissions, mode & kept);
        }
        _ => permissions.set_readonly(mode & 0o222 == 0),
    }
    match file.set_permissions(permissions) {
        // FAT and some shares have no modes.
        Err(cause)
            if matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) =>
        {
            Ok(())
        }
        done => done,
    }
}

/// A new file that only its owner can read.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).inspect(|_| inherit_owner(path))
}

pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let builder = &mut fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
    builder.create(path).inspect(|()| inherit_owner(path))
}

/// False if the filesystem has no symlinks, or this user may not make one.
fn link(target: &Path, path: &Path) -> io::Result<bool> {
    /// Windows' errors for those two causes.
    const REFUSALS: [i32; 2] = [1, 1314];
    let made = cfg_select! {
        unix => std::os::unix::fs::symlink(target, path).inspect(|()| inherit_owner(path)),
        _ => {{
            // Windows follows no `/` in a link, and must be told if the target is a folder.
            let target: PathBuf = target.components().collect();
            match target.is_relative() && path.with_file_name(&target).is_dir() {
                true => std::os::windows::fs::symlink_dir(target, path),
                false => std::os::windows::fs::symlink_file(target, path),
            }
        }}
    };
    let is_refusal = |cause: &io::Error| {
        matches!(cause.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported)
            || cfg!(windows) && cause.raw_os_error().is_some_and(|code| REFUSALS.contains(&code))
    };
    match made {
        Err(cause) if !is_refusal(&cause) => Err(cause),
        // Wine reports success, and makes nothing.
        made => Ok(made.is_ok() && path.is_symlink()),
    }
}

fn link_refused(path: &Path, target: &Path) -> Warning {
    let message =
        format!("the symlink {path:?} to {target:?} cannot be made, so it is not restored");
    Warning::new("skipped", message).with_hint(match cfg!(windows) {
        true => "turn on Developer Mode, and restore again on an NTFS volume",
        false => "restore again on a filesystem that has symlinks",
    })
}

/// What `sudo` makes in a user's folder is that user's. Nobody but root is allowed to do this.
#[cfg(unix)]
fn inherit_owner(path: &Path) {
    use std::os::unix::fs::{MetadataExt, lchown};
    let folder = path.parent().and_then(|folder| folder.metadata().ok());
    if let Some(folder) = folder.filter(|folder| folder.uid() != 0)
        && path.symlink_metadata().is_ok_and(|made| made.uid() == 0)
    {
        let _ = lchown(path, Some(folder.uid()), Some(folder.gid()));
    }
}

#[cfg(not(unix))]
fn inherit_owner(_: &Path) {}
