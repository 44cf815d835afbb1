//! Content that lies in stretches of files, so that no large one need be in memory.

use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::platform::disk::File;

const CHUNK_BYTES: usize = 64 << 10;

/// The start of a file's BLAKE3.
pub(super) type Digest = u128;

#[derive(Clone, Default)]
pub(super) struct Source(Vec<Span>);

#[derive(Clone)]
enum Span {
    File(Arc<dyn File>, Range<u64>),
    Bytes(Arc<Vec<u8>>, Range<u64>),
}

/// What one pass over some content tells.
#[derive(Clone, Copy)]
pub(super) struct Measure {
    pub digest: Digest,
    pub len: u64,
    /// The digest of the start that was asked for, if that is made of whole lines.
    pub start: Option<Digest>,
}

impl Span {
    fn range(&mut self) -> &mut Range<u64> {
        let (Span::File(_, range) | Span::Bytes(_, range)) = self;
        range
    }

    fn len(&self) -> u64 {
        let (Span::File(_, range) | Span::Bytes(_, range)) = self;
        range.end - range.start
    }
}

impl Source {
    pub fn of_file(file: Arc<dyn File>, range: Range<u64>) -> Source {
        Source(vec![Span::File(file, range)])
    }

    pub fn of_bytes(bytes: impl Into<Arc<Vec<u8>>>) -> Source {
        let bytes = bytes.into();
        let range = 0..bytes.len() as u64;
        Source(vec![Span::Bytes(bytes, range)])
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(Span::len).sum()
    }

    pub fn push(&mut self, more: Source) {
        self.0.extend(more.0);
    }

    pub fn slice(&self, wanted: Range<u64>) -> Source {
        let mut next = 0;
        let cut = self.0.iter().filter_map(|span| {
            let at = next;
            next += span.len();
            let (from, to) = (wanted.start.max(at), wanted.end.min(next));
            let mut span = (from < to).then(|| span.clone())?;
            let start = span.range().start;
            *span.range() = start + (from - at)..start + (to - at);
            Some(span)
        });
        Source(cut.collect())
    }

    pub fn reader(&self) -> impl Read + use<> {
        Reader(self.0.iter().rev().cloned().collect())
    }

    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(self.len() as usize);
        self.reader().read_to_end(&mut bytes).map(|_| bytes).map_err(|it| unreadable(it, path))
    }
}

/// The spans that are left, the next one last.
struct Reader(Vec<Span>);

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.0.pop_if(|span| span.len() == 0).is_some() {}
        let Some(span) = self.0.last_mut() else { return Ok(0) };
        let (count, at) = (span.len().min(buffer.len() as u64) as usize, span.range().start);
        match span {
            Span::Bytes(bytes, _) => {
                buffer[..count].copy_from_slice(&bytes[at as usize..][..count])
            }
            Span::File(file, _) => match file.read_at(&mut buffer[..count], at) {
                Ok(read) if read == count => {}
                read => {
                    let cause = read.err().unwrap_or(ErrorKind::UnexpectedEof.into());
                    return Err(io::Error::other(Error::io("read", "", cause)));
                }
            },
        }
        span.range().start += count as u64;
        Ok(count)
    }
}

/// Hashes all that is read through it.
pub(super) struct Hashing<R>(pub R, pub blake3::Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|count| _ = self.1.update(&buffer[..*count]))
    }
}

pub(super) fn digest_of(hasher: &blake3::Hasher) -> Digest {
    Digest::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0])
}

pub(super) fn digest(bytes: &[u8]) -> Digest {
    digest_of(blake3::Hasher::new().update(bytes))
}

pub(super) fn measure(mut content: impl Read, start_len: u64, path: &Path) -> Result<Measure> {
    let (mut hasher, mut last) = (blake3::Hasher::new(), b'\n');
    each_chunk(content.by_ref().take(start_len), path, |chunk| {
        last = chunk.last().copied().unwrap_or(last);
        hasher.update(chunk);
        Ok(())
    })?;
    let start = (hasher.count() == start_len && last == b'\n').then(|| digest_of(&hasher));
    each_chunk(content, path, |chunk| {
        hasher.update(chunk);
        Ok(())
    })?;
    Ok(Measure { digest: digest_of(&hasher), len: hasher.count(), start })
}

pub(super) fn each_chunk(
    mut content: impl Read,
    path: &Path,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        let read = content.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk);
        match read.map_err(|cause| unreadable(cause, path))? {
            0 => return Ok(()),
            _ => take(&chunk)?,
        }
    }
}

/// A failure of the disk holds one of our errors. Any other comes from the decompressor.
pub(super) fn unreadable(cause: io::Error, path: &Path) -> Error {
    let error = cause.downcast::<Error>().unwrap_or_else(|cause| {
        Error::new(crate::error::Code::Damaged, format!("it cannot be decompressed: {cause}"))
            .with_hint("run `statekeep log repair` on the machine that has the damaged file")
    });
    error.with_path(path)
}
