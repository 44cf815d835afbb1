//! The body of a journal record: what one commit does to each of its files.

use crate::format::name::FileName;

/// Stands for a document's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest(u128);

impl Digest {
    pub fn of(bytes: &[u8]) -> Digest {
        Digest(xxhash_rust::xxh3::xxh3_128(bytes))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation<'a> {
    /// A document gets new content. `None` is the file's absence.
    Write { name: FileName, before: Option<Digest>, after: Option<Payload<'a>>, hot: bool },
    /// Whole lines go at the end of a log.
    Append { name: FileName, inode: u64, offset: u64, lines: Payload<'a> },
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
        let (Operation::Write { name, .. } | Operation::Append { name, .. }) = self;
        name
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

const ABSENT: u8 = 0;
const INLINE: u8 = 1;
const SPOOLED: u8 = 2;

pub(crate) fn encode(operations: &[Operation], out: &mut Vec<u8>) {
    for operation in operations {
        let name = operation.name().as_str();
        out.extend((name.len() as u16).to_le_bytes());
        out.extend(name.as_bytes());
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
        }
    }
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
        let name_len = u16::from_le_bytes(self.array()?);
        let name = FileName::stored(str::from_utf8(self.0.split_off(..name_len.into())?).ok()?)?;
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
            _ => None,
        }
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

    /// Small enough that sums of sizes cannot overflow.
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
        let operations = [
            Operation::Write { name: name.clone(), before, after: None, hot: false },
            Operation::Write { name: name.clone(), before: None, after: Some(spooled), hot: true },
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
