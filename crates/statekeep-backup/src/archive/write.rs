//! Writing an archive as a stream, in constant memory.

use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use statekeep::{Error, Result};
use tar::EntryType;
use tempfile::SpooledTempFile;
use zstd::stream::raw::CParameter;

use super::{
    Attributes, BUFFER_BYTES, HASHES_PATH, HEADER_PATH, Hashed, Header, is_counted, scratch,
    scratch_failed,
};

const COMPRESSION_LEVEL: i32 = 3;
/// zstd holds about a dozen jobs' worth of buffers, and the process must stay under 64 MiB.
const MAX_WORKERS: u32 = 2;
const JOB_BYTES: u32 = 512 << 10;
/// What fits in a tar header.
const SHORT_LINK_BYTES: usize = 100;

pub(crate) struct Writer<'a> {
    tar: tar::Builder<BufWriter<zstd::Encoder<'static, Sealed<'a>>>>,
    hashes: BufWriter<SpooledTempFile>,
    created: SystemTime,
    location: &'a str,
    files: u64,
}

enum Sealed<'a> {
    Plain(&'a mut dyn Write),
    Encrypted(age::stream::StreamWriter<&'a mut dyn Write>),
}

impl<'a> Writer<'a> {
    pub fn begin(
        sink: &'a mut dyn Write,
        encryptor: Option<age::Encryptor>,
        header: &Header,
        location: &'a str,
    ) -> Result<Writer<'a>> {
        let compressor = || {
            let sealed = match encryptor {
                Some(encryptor) => Sealed::Encrypted(encryptor.wrap_output(sink)?),
                None => Sealed::Plain(sink),
            };
            let mut compressor = zstd::Encoder::new(sealed, COMPRESSION_LEVEL)?;
            compressor.include_checksum(true)?;
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            compressor.multithread((cores as u32).min(MAX_WORKERS))?;
            compressor.set_parameter(CParameter::JobSize(JOB_BYTES)).map(|()| compressor)
        };
        let compressor = compressor().map_err(|cause| failed(cause, location))?;
        let tar = tar::Builder::new(BufWriter::with_capacity(BUFFER_BYTES, compressor));
        let (hashes, created) = (BufWriter::new(scratch()), header.time());
        let mut writer = Writer { tar, hashes, created, location, files: 0 };
        let mut text = serde_json::to_vec_pretty(header).expect("it has only string keys");
        text.push(b'\n');
        writer.file(&writer.own(HEADER_PATH), text.len() as u64, &mut &*text, &mut |_| {})?;
        Ok(writer)
    }

    pub fn folder(&mut self, folder: &Attributes) -> Result<()> {
        let appended = self
            .start(folder, EntryType::Directory, 0)
            .and_then(|mut header| self.tar.append_data(&mut header, &folder.path, io::empty()));
        self.note(appended, Hashed::new(&folder.path, None, None))
    }

    pub fn link(&mut self, link: &Attributes, target: &Path) -> Result<()> {
        let appended = self.start(link, EntryType::Symlink, 0).and_then(|mut header| {
            if cfg!(windows) {
                return self.tar.append_link(&mut header, &link.path, target);
            }
            // `append_link` would tidy the target's spelling, which its hash covers.
            let bytes = target.as_os_str().as_encoded_bytes();
            if bytes.len() > SHORT_LINK_BYTES {
                self.append_long_target(bytes)?;
            }
            header.set_link_name_literal(&bytes[..bytes.len().min(SHORT_LINK_BYTES)])?;
            self.tar.append_data(&mut header, &link.path, io::empty())
        });
        self.files += 1;
        self.note(appended, Hashed::new(&link.path, None, Some(target)))
    }

    /// GNU tar's entry for the target of the link that follows.
    fn append_long_target(&mut self, target: &[u8]) -> io::Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(EntryType::GNULongLink);
        header.set_size(target.len() as u64 + 1);
        self.tar.append_data(&mut header, "@LongLink", target.chain(&[0][..]))
    }

    /// Adds exactly `len` bytes of `content`, whose errors must wrap an [`Error`].
    pub fn file(
        &mut self,
        file: &Attributes,
        len: u64,
        content: &mut dyn Read,
        advance: &mut dyn FnMut(usize),
    ) -> Result<()> {
        let mut hasher = blake3::Hasher::new();
        let appended = self.append(file, len, content, &mut |bytes| {
            hasher.update(bytes);
            advance(bytes.len());
        });
        self.files += u64::from(is_counted(&file.path));
        self.note(appended, Hashed::new(&file.path, Some(hasher.finalize()), None))
    }

    /// Ends the archive, and says how many files it holds.
    pub fn finish(mut self) -> Result<u64> {
        let hashes = std::mem::replace(&mut self.hashes, BufWriter::new(scratch()));
        let mut hashes = hashes.into_inner().map_err(|cause| scratch_failed(cause.into_error()))?;
        let len = hashes.stream_position().map_err(scratch_failed)?;
        hashes.rewind().map_err(scratch_failed)?;
        let (files, location) = (self.files, self.location);
        let finish = || {
            self.append(&self.own(HASHES_PATH), len, &mut hashes, &mut |_| {})?;
            match self.tar.into_inner()?.into_inner().map_err(|it| it.into_error())?.finish()? {
                Sealed::Plain(_) => Ok(files),
                Sealed::Encrypted(encrypted) => encrypted.finish().map(|_| files),
            }
        };
        finish().map_err(|cause| failed(cause, location))
    }

    fn append(
        &mut self,
        file: &Attributes,
        len: u64,
        content: &mut dyn Read,
        observe: &mut dyn FnMut(&[u8]),
    ) -> io::Result<()> {
        // The builder would copy in pieces of 8 KiB, so it writes the header alone.
        let mut header = self.start(file, EntryType::Regular, len)?;
        self.tar.append_data(&mut header, &file.path, io::empty())?;
        let (mut buffer, mut left) = (vec![0; len.min(BUFFER_BYTES as u64) as usize], len);
        while left > 0 {
            let piece = &mut buffer[..left.min(BUFFER_BYTES as u64) as usize];
            content.read_exact(piece)?;
            observe(piece);
            self.tar.get_mut().write_all(piece)?;
            left -= piece.len() as u64;
        }
        self.tar.get_mut().write_all(&[0; 512][..(len.next_multiple_of(512) - len) as usize])
    }

    fn start(&mut self, entry: &Attributes, kind: EntryType, len: u64) -> io::Result<tar::Header> {
        let since = entry.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        if since.subsec_nanos() != 0 {
            let exact = format!("{}.{:09}", since.as_secs(), since.subsec_nanos());
            self.tar.append_pax_extensions([("mtime", exact.as_bytes())])?;
        }
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(len);
        header.set_mode(entry.mode & 0o7777);
        header.set_mtime(since.as_secs());
        header.set_uid(0);
        header.set_gid(0);
        Ok(header)
    }

    fn note(&mut self, appended: io::Result<()>, mut hashed: Hashed) -> Result<()> {
        if cfg!(windows) {
            // As `tar` has written them.
            for text in [&mut hashed.path].into_iter().chain(&mut hashed.link) {
                *text = text.replace('\\', "/");
            }
        }
        appended.map_err(|cause| failed(cause, self.location))?;
        self.hashes.write_all(&hashed.line()).map_err(scratch_failed)
    }

    fn own(&self, path: &str) -> Attributes {
        Attributes { path: path.into(), mode: 0o600, modified: self.created }
    }
}

fn failed(cause: io::Error, location: &str) -> Error {
    cause.downcast::<Error>().unwrap_or_else(|cause| Error::io("write the backup", location, cause))
}

impl Write for Sealed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Sealed::Plain(sink) => sink.write(bytes),
            Sealed::Encrypted(encrypted) => encrypted.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
