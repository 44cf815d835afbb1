//! The body of a journal record: what one commit does to each of its files.

use crate::format::name::FileName;
use crate::platform::disk::is_temporary;

/// Stands for a document's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Digest {
        Digest(xxhash_rust::xxh3::xxh3_128(bytes))
    }
}

/// Stands for a file of any size: its length, and a hash of both its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub len: u64,
    pub hash: u64,
    /// The file is still the same one if it has grown.
    pub is_log: bool,
}

impl Fingerprint {
    /// Stands for a symlink, whatever it leads to. No file is this long.
    pub const LINK: Fingerprint = Fingerprint { len: 1 << 55, hash: 0, is_log: false };
}

/// Format 1 has only `Write` and `Append`. The others reach the journal wrapped in the write of
/// a parked file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation<'a> {
    /// A document gets new content. `None` is the file's absence.
    Write {
        name: FileName,
        before: Option<Digest>,
        after: Option<Payload<'a>>,
        hot: bool,
    },
    /// Whole lines go at the end of a log.
    Append {
        name: FileName,
        inode: u64,
        offset: u64,
        lines: Payload<'a>,
    },
    /// A file gets this name. If `from` is temporary, it lies beside the file that `name` reaches.
    Rename {
        name: FileName,
        from: FileName,
        moved: Option<Fingerprint>,
        replaces: Option<Fingerprint>,
    },
    Remove {
        name: FileName,
        removed: Option<Fingerprint>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Payload<'a> {
    Inline(&'a [u8]),
    /// A range of a spool file, for what is too large for the journal.
    Spooled {
        spool: u128,
        offset: u64,
        len: u64,
        crc: u32,
    },
}

impl Operation<'_> {
    pub fn name(&self) -> &FileName {
        let (Operation::Write { name, .. }
        | Operation::Append { name, .. }
        | Operation::Rename { name, .. }
        | Operation::Remove { name, .. }) = self;
        name
    }

    /// Its name, and the one that a rename vacates.
    pub fn names(&self) -> impl Iterator<Item = &FileName> {
        let from = if let Operation::Rename { from, .. } = self { Some(from) } else { None };
        from.into_iter().chain([self.name()])
    }

    /// Whether it vacates a name, which comes before all other operations of its commit.
    pub fn is_first_stage(&self) -> bool {
        match self {
            Operation::Remove { .. } => true,
            Operation::Rename { from, .. } => !is_temporary(from.as_str()),
            Operation::Write { .. } | Operation::Append { .. } => false,
        }
    }
}

impl Payload<'_> {
    pub fn len(&self) -> u64 {
        match self {
            Payload::Inline(bytes) => bytes.len() as u64,
            Payload::Spooled { len, .. } => *len,
        }
    }
}

const WRITE: u8 = 1;
const HOT_WRITE: u8 = 2;
const APPEND: u8 = 3;
const RENAME: u8 = 4;
const REMOVE: u8 = 5;

const ABSENT: u8 = 0;
const INLINE: u8 = 1;
const SPOOLED: u8 = 2;

pub(crate) fn encode(operations: &[Operation], out: &mut Vec<u8>) {
    for operation in operations {
        encode_name(operation.name(), out);
        match operation {
            Operation::Write { before, after, hot, .. } => {
                out.extend([if *hot { HOT_WRITE } else { WRITE }, before.is_some().into()]);
                out.extend(before.map_or(0, |digest| digest.0).to_le_bytes());
                encode_payload(after.as_ref(), out);
            }
            Operation::Append { inode, offset, lines, .. } => {
                out.push(APPEND);
                out.extend(inode.to_le_bytes());
                out.extend(offset.to_le_bytes());
                encode_payload(Some(lines), out);
            }
            Operation::Rename { from, moved, replaces, .. } => {
                out.push(RENAME);
                encode_name(from, out);
                encode_fingerprint(*moved, out);
                encode_fingerprint(*replaces, out);
            }
            Operation::Remove { removed, .. } => {
                out.push(REMOVE);
                encode_fingerprint(*removed, out);
            }
        }
    }
}

fn encode_name(name: &FileName, out: &mut Vec<u8>) {
    out.extend((name.as_str().len() as u16).to_le_bytes());
    out.extend(name.as_str().as_bytes());
}

fn encode_fingerprint(fingerprint: Option<Fingerprint>, out: &mut Vec<u8>) {
    let Some(Fingerprint { len, hash, is_log }) = fingerprint else { return out.push(ABSENT) };
    out.push(1 + u8::from(is_log));
    out.extend([len, hash].map(u64::to_le_bytes).as_flattened());
}

fn encode_payload(payload: Option<&Payload>, out: &mut Vec<u8>) {
    match payload {
        None => out.push(ABSENT),
        Some(Payload::Inline(bytes)) => {
            out.push(INLINE);
            out.extend((bytes.len() as u32).to_le_bytes());
            out.extend_from_slice(bytes);
        }
        Some(Payload::Spooled { spool, offset, len, crc }) => {
            out.push(SPOOLED);
            out.extend(spool.to_le_bytes());
            out.extend(offset.to_le_bytes());
            out.extend(len.to_le_bytes());
            out.extend(crc.to_le_bytes());
        }
    }
}

/// `None` if the body is not one that `encode` writes, or names a file outside the store.
pub(crate) fn decode(body: &[u8]) -> Option<Vec<Operation<'_>>> {
    let mut input = Input(body);
    let mut operations = Vec::new();
    while !input.0.is_empty() {
        operations.push(input.operation()?);
    }
    Some(operations)
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn operation(&mut self) -> Option<Operation<'a>> {
        let name = self.name()?;
        match self.array()? {
            [kind @ (WRITE | HOT_WRITE)] => {
                let existed = self.array()? != [0];
                let before = existed.then_some(Digest(u128::from_le_bytes(self.array()?)));
                Some(Operation::Write { name, before, after: self.payload()?, hot: kind != WRITE })
            }
            [APPEND] => Some(Operation::Append {
                name,
                inode: u64::from_le_bytes(self.array()?),
                offset: self.size()?,
                lines: self.payload()??,
            }),
            [RENAME] => Some(Operation::Rename {
                name,
                from: self.name()?,
                moved: self.fingerprint()?,
                replaces: self.fingerprint()?,
            }),
            [REMOVE] => Some(Operation::Remove { name, removed: self.fingerprint()? }),
            _ => None,
        }
    }

    fn name(&mut self) -> Option<FileName> {
        let len = u16::from_le_bytes(self.array()?);
        FileName::stored(str::from_utf8(self.0.split_off(..len.into())?).ok()?)
    }

    fn fingerprint(&mut self) -> Option<Option<Fingerprint>> {
        let [kind @ (1 | 2)] = self.array()? else { return Some(None) };
        let (len, hash) = (self.size()?, u64::from_le_bytes(self.array()?));
        Some(Some(Fingerprint { len, hash, is_log: kind == 2 }))
    }

    fn payload(&mut self) -> Option<Option<Payload<'a>>> {
        match self.array()? {
            [ABSENT] => Some(None),
            [INLINE] => {
                let len = u32::from_le_bytes(self.array()?) as usize;
                Some(Some(Payload::Inline(self.0.split_off(..len)?)))
            }
            [SPOOLED] => Some(Some(Payload::Spooled {
                spool: u128::from_le_bytes(self.array()?),
                offset: self.size()?,
                len: self.size()?,
                crc: u32::from_le_bytes(self.array()?),
            })),
            _ => None,
        }
    }

    /// Reads a size, and refuses one so large that a sum of sizes could overflow.
    fn size(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.array()?)).filter(|size| *size < 1 << 56)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_come_back_and_a_cut_body_is_never_misread() {
        let name = FileName::document("a/b").unwrap();
        let spooled = Payload::Spooled { spool: 7, offset: 1, len: 2, crc: 3 };
        let before = Some(Digest::of(b"1"));
        let moved = Some(Fingerprint { len: 8, hash: 9, is_log: true });
        let operations = [
            Operation::Write { name: name.clone(), before, after: None, hot: false },
            Operation::Write { name: name.clone(), before: None, after: Some(spooled), hot: true },
            Operation::Remove { name: name.clone(), removed: moved },
            Operation::Rename { name: name.clone(), from: name.clone(), moved, replaces: None },
            Operation::Append { name, inode: 4, offset: 5, lines: Payload::Inline(b"{}\n") },
        ];
        let mut body = Vec::new();
        encode(&operations, &mut body);
        assert_eq!(decode(&body).unwrap(), operations);
        for decoded in (0..body.len()).filter_map(|len| decode(&body[..len])) {
            assert!(operations.starts_with(&decoded));
        }
    }
}
