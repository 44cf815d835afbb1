//! Searching files for the text, each only as far as it has changed since the last look.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::engine::hash_ends;
use crate::error::{Code, Error, IoContext, Result};
use crate::format::archive;
use crate::format::name::is_log_name;
use crate::platform::disk::{Disk, File, Open, Signature, nanoseconds};
use crate::text::eraser::Eraser;

/// A smaller log is simply read again.
const LARGE_BYTES: u64 = 1 << 20;

/// How the files of gzip, zip, xz, bzip2, 7-Zip and age begin.
const OPAQUE_STARTS: [&[u8]; 6] = [
    b"\x1f\x8b\x08",
    b"PK\x03\x04",
    b"\xfd7zXZ\0",
    b"BZh91AY&",
    b"7z\xbc\xaf\x27\x1c",
    b"age-encryption.org/v1\n",
];

#[derive(Default)]
pub(super) struct Searched(HashMap<PathBuf, Seen>);

struct Seen {
    signature: Signature,
    is_settled: bool,
    count: u64,
    /// A hash of both ends of a large log. If they are unchanged after the log has grown, only the
    /// new part is searched.
    hash: Option<u64>,
}

impl Searched {
    /// How often the file holds the text, and whether it may have changed since the last search.
    pub fn search(&mut self, disk: &dyn Disk, eraser: &Eraser, path: &Path) -> Result<(u64, bool)> {
        let now_ns = nanoseconds(disk.now());
        let Some(stat) = disk.stat_if_present(path)? else { return Ok((0, true)) };
        let earlier = self.0.get(path);
        if let Some(seen) = earlier.filter(|it| it.is_settled && it.signature == stat.signature) {
            return Ok((seen.count, false));
        }
        let Some(file) = disk.open_regular(path, Open::Read)? else { return Ok((0, true)) };
        let signature = file.stat().or_cannot("read", path)?.signature;
        check_is_searchable(&*file, path)?;
        let mut start = 0;
        if let Some(Seen { signature: then, count: 0, hash: Some(hash), .. }) = earlier
            && then.inode == signature.inode
            && then.len < signature.len
            && hash_ends(&*file, then.len, path)? == *hash
        {
            start = then.len.saturating_sub(eraser.longest());
        }
        let is_large_log = signature.len > LARGE_BYTES && is_log_name(&path.to_string_lossy());
        let hash = is_large_log.then(|| hash_ends(&*file, signature.len, path)).transpose()?;
        let (bytes, mut count) = (file.reader(start), 0);
        let counted = match is_archive(&*file, path)? {
            true => archive::decompress(bytes).and_then(|it| eraser.count_in(it, &mut count)),
            false => eraser.count_in(bytes, &mut count),
        };
        match counted.map_err(|cause| cause.downcast::<Error>()) {
            Err(Ok(failure)) => return Err(failure.with_path(path)),
            Err(Err(cause)) if count == 0 => {
                let message = format!("it cannot be decompressed to be searched ({cause})");
                return Err(
                    Error::new(Code::Damaged, message).with_hint("if it may hold it, delete it")
                );
            }
            _ => {}
        }
        let is_settled = signature.is_settled_at(now_ns);
        self.0.insert(path.to_owned(), Seen { signature, is_settled, count, hash });
        Ok((count, true))
    }

    pub fn forget(&mut self, path: &Path) {
        self.0.remove(path);
    }
}

fn check_is_searchable(file: &dyn File, path: &Path) -> Result<()> {
    let mut start = [0; 32];
    let len = file.read_at(&mut start, 0).or_cannot("read", path)?;
    if OPAQUE_STARTS.iter().any(|magic| start[..len].starts_with(magic)) {
        return Err(Error::invalid("it is compressed or encrypted, and was not searched")
            .with_hint("if it may hold the text, delete it, or unpack it and erase again"));
    }
    Ok(())
}

/// Goes by its bytes, since a repair keeps a damaged archive under another name, and so may a crash.
pub(super) fn is_archive(file: &dyn File, path: &Path) -> Result<bool> {
    let mut start = [0; 4];
    file.read_at(&mut start, 0).or_cannot("read", path).map(|_| archive::is_compressed(&start))
}
