//! Backups under a prefix in an S3 bucket.

use std::io::{self, BufRead, Cursor, Read, Write};
use std::path::Path;

use object_store::aws::AmazonS3;
use object_store::path::Path as ObjectPath;
use object_store::{GetOptions, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt};
use statekeep::{Code, Error, Host, Result};
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::s3_client::{connect, failed};
use super::{BackupStorage, Location, Stored, Upload};

/// S3 takes no smaller part, and no more than 10,000 of them.
const MIN_PART_BYTES: u64 = 5 << 20;
const MAX_PLANNED_PARTS: u64 = 9_000;
/// Enough for an archive's header, which is all that a listing reads.
const FIRST_RANGE_BYTES: u64 = 256 << 10;
const RANGE_BYTES: u64 = 4 << 20;

pub(super) struct Prefix {
    pub client: AmazonS3,
    pub runtime: Runtime,
    bucket: String,
    key: String,
}

pub(super) fn parse(after_scheme: &str) -> Result<Location> {
    let (bucket, key) = after_scheme.split_once('/').unwrap_or((after_scheme, ""));
    let is_fit = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    match ObjectPath::parse(key) {
        Ok(key) if bucket.starts_with(char::is_alphanumeric) && bucket.chars().all(is_fit) => {
            Ok(Location::S3 { bucket: bucket.to_owned(), key: key.to_string() })
        }
        _ => Err(Error::new(Code::Invalid, "this is not a bucket and a key")
            .with_hint("write it like s3://bucket/backups/, with no empty step and no `..`")),
    }
}

pub(super) fn join(key: &str, name: &str) -> String {
    if key.is_empty() { name.to_owned() } else { format!("{key}/{name}") }
}

pub(super) fn resolve(
    host: &Host,
    bucket: &str,
    key: &str,
    is_folder: Option<bool>,
    looks_like_folder: bool,
) -> Result<(Box<dyn BackupStorage>, Option<String>)> {
    let whole = Prefix::connect(host, bucket, key)?;
    let (parent, name) = key.rsplit_once('/').unwrap_or(("", key));
    let is_folder = match is_folder {
        Some(known) => known,
        None if name.is_empty() => true,
        None if crate::naming::is_archive_name(name) => false,
        None if whole.list()?.is_some_and(|files| !files.is_empty()) => true,
        // Some servers show a folder as an empty object.
        None => looks_like_folder && whole.stat("")?.is_none_or(|file| file.bytes == 0),
    };
    Ok(match is_folder {
        true => (Box::new(whole), None),
        false => (Box::new(Prefix { key: parent.to_owned(), ..whole }), Some(name.to_owned())),
    })
}

impl Prefix {
    pub fn connect(host: &Host, bucket: &str, key: &str) -> Result<Prefix> {
        let (client, runtime) = connect(host, bucket)?;
        Ok(Prefix { client, runtime, bucket: bucket.to_owned(), key: key.to_owned() })
    }

    pub fn path(&self, name: &str) -> Result<ObjectPath> {
        ObjectPath::parse(join(&self.key, name)).map_err(|_| {
            Error::new(Code::Invalid, "an object cannot have this name")
                .with_path(self.locate(name))
        })
    }

    fn run<T>(
        &self,
        action: &str,
        name: &str,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T> {
        self.runtime.block_on(request).map_err(|cause| failed(action, &self.locate(name), &cause))
    }
}

pub(super) fn stored(object: ObjectMeta) -> Stored {
    let name = object.location.filename().unwrap_or_default().to_owned();
    Stored { name, bytes: object.size, modified: object.last_modified.into() }
}

impl BackupStorage for Prefix {
    fn locate(&self, name: &str) -> String {
        format!("s3://{}/{}", self.bucket, join(&self.key, name))
    }

    fn directory(&self) -> Option<&Path> {
        None
    }

    fn list(&self) -> Result<Option<Vec<Stored>>> {
        let prefix = self.path("")?;
        let listed =
            self.run("list the backups", "", self.client.list_with_delimiter(Some(&prefix)))?;
        let files = listed.objects.into_iter().filter(|object| object.location != prefix);
        Ok(Some(files.map(stored).collect()))
    }

    fn stat(&self, name: &str) -> Result<Option<Stored>> {
        match self.run("look at the backup", name, self.client.head(&self.path(name)?)) {
            Err(error) if error.code() == Code::NotFound => Ok(None),
            found => found.map(|object| Some(stored(object))),
        }
    }

    fn open(&self, file: &Stored) -> Result<Box<dyn BufRead + '_>> {
        let (file, range) = (file.clone(), Cursor::default());
        Ok(Box::new(Download { prefix: self, file, fetched: 0, version: None, range }))
    }

    fn begin(&self, name: &str, expected: u64) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(Parts {
            prefix: self,
            name: name.to_owned(),
            part_bytes: (expected / MAX_PLANNED_PARTS).max(MIN_PART_BYTES) as usize,
            part: Vec::new(),
            upload: None,
            in_flight: None,
            bytes: 0,
        }))
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.run("remove the backup", name, self.client.delete(&self.path(name)?))
    }
}

/// Reads an object range by range, so that each request is short and can be repeated.
struct Download<'a> {
    prefix: &'a Prefix,
    file: Stored,
    fetched: u64,
    version: Option<String>,
    range: Cursor<Vec<u8>>,
}

impl Download<'_> {
    fn fetch(&mut self) -> Result<()> {
        let Download { prefix, file, .. } = self;
        let len = if self.fetched == 0 { FIRST_RANGE_BYTES } else { RANGE_BYTES };
        let range = self.fetched..(self.fetched + len).min(file.bytes);
        let options = GetOptions::new().with_range(Some(range)).with_if_match(self.version.clone());
        let path = prefix.path(&file.name)?;
        self.range = Cursor::default();
        let (version, bytes) = prefix.run("read the backup", &file.name, async {
            let answer = prefix.client.get_opts(&path, options).await?;
            Ok((answer.meta.e_tag.clone(), answer.bytes().await?))
        })?;
        self.fetched += bytes.len() as u64;
        (self.version, self.range) = (version, Cursor::new(bytes.into()));
        Ok(())
    }
}

impl BufRead for Download<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.range.fill_buf()?.is_empty() && self.fetched < self.file.bytes {
            self.fetch().map_err(io::Error::other)?;
        }
        self.range.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.range.consume(count);
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.range.read(buffer)
    }
}

/// An object that goes up in parts while the next is compressed, or at once if it is small.
struct Parts<'a> {
    prefix: &'a Prefix,
    name: String,
    part_bytes: usize,
    part: Vec<u8>,
    upload: Option<Box<dyn MultipartUpload>>,
    /// One at a time, since each is in memory.
    in_flight: Option<JoinHandle<object_store::Result<()>>>,
    bytes: u64,
}

impl Parts<'_> {
    fn send_part(&mut self) -> Result<()> {
        self.settle()?;
        let (prefix, path) = (self.prefix, self.prefix.path(&self.name)?);
        let upload = match &mut self.upload {
            Some(upload) => upload,
            none => {
                none.insert(prefix.run(WRITE, &self.name, prefix.client.put_multipart(&path))?)
            }
        };
        let request = upload.put_part(std::mem::take(&mut self.part).into());
        self.in_flight = Some(prefix.runtime.spawn(request));
        Ok(())
    }

    /// Waits for the part that is on its way.
    fn settle(&mut self) -> Result<()> {
        let Some(part) = self.in_flight.take() else { return Ok(()) };
        self.prefix.run(WRITE, &self.name, async { part.await? })
    }
}

const WRITE: &str = "write the backup";

impl Write for Parts<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == self.part_bytes {
            self.send_part().map_err(io::Error::other)?;
        }
        let count = bytes.len().min(self.part_bytes - self.part.len());
        self.part.reserve_exact(self.part_bytes - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Parts<'_> {
    fn finish(mut self: Box<Self>, _may_replace: bool) -> Result<u64> {
        let (prefix, path) = (self.prefix, self.prefix.path(&self.name)?);
        if self.upload.is_none() {
            let whole = std::mem::take(&mut self.part).into();
            return prefix
                .run(WRITE, &self.name, prefix.client.put(&path, whole))
                .map(|_| self.bytes);
        }
        self.send_part()?;
        self.settle()?;
        if let Some(upload) = &mut self.upload {
            prefix.run(WRITE, &self.name, upload.complete())?;
        }
        self.upload = None;
        Ok(self.bytes)
    }
}

impl Drop for Parts<'_> {
    fn drop(&mut self) {
        self.in_flight.iter().for_each(JoinHandle::abort);
        if let Some(upload) = &mut self.upload {
            // Parts that cannot be removed have no name, and the bucket's own rules expire them.
            let patience = std::time::Duration::from_secs(2);
            let _ = (self.prefix.runtime)
                .block_on(async { tokio::time::timeout(patience, upload.abort()).await });
        }
    }
}
