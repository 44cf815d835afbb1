//! Giving new bytes a place: in the point itself, in a pack, or where the remote has them already.

use std::collections::HashMap;
use std::io::Read;

use statekeep::Result;

use crate::remote::Sizes;
use crate::remote::format::{Hash, Kind, Name, Piece};
use crate::remote::listing::Listing;
use crate::remote::repository::{Repository, Versioned};

/// A smaller piece of an earlier point is not worth the request that a restore would need for it.
const MIN_REUSED_SHARE: usize = 16;

/// An object, and an offset in its data.
type Place = (Name, u32);

/// What failed pushes have uploaded, so that a long one does not start again from nothing.
#[derive(Default)]
pub(super) struct Spare {
    /// A collection may delete these packs as soon as the epoch is raised.
    epoch: u64,
    places: HashMap<Hash, Place>,
}

/// The objects of one point. It makes no request until there is something to send.
pub(super) struct Upload<'a> {
    pub repository: &'a Repository,
    pub sizes: Sizes,
    pub number: u64,
    at: u64,
    read_head: &'a mut dyn FnMut() -> Result<Versioned>,
    /// The point's name, once the head has been read.
    begun: Option<(Name, Versioned)>,
    /// `None` for a whole listing, which is too large to be fetched for the sake of some bytes.
    inline: Option<Vec<u8>>,
    pack: Option<Pack>,
    places: HashMap<Hash, Place>,
    spare: &'a mut Spare,
}

struct Pack {
    name: Name,
    data: Vec<u8>,
    pieces: Vec<(Hash, u32)>,
}

impl<'a> Upload<'a> {
    pub fn new(
        repository: &'a Repository,
        sizes: Sizes,
        (number, at): (u64, u64),
        may_inline: bool,
        spare: &'a mut Spare,
        read_head: &'a mut dyn FnMut() -> Result<Versioned>,
    ) -> Upload<'a> {
        let (inline, places) = (may_inline.then(Vec::new), HashMap::new());
        Upload {
            repository,
            sizes,
            number,
            at,
            read_head,
            begun: None,
            inline,
            pack: None,
            places,
            spare,
        }
    }

    /// Lets a renamed, copied or sealed file refer to the bytes of the point before.
    pub fn reuse(&mut self, listing: &Listing) {
        let pieces = listing.entries.values().flat_map(|entry| entry.pieces());
        let large =
            pieces.filter(|piece| piece.len as usize >= self.sizes.block / MIN_REUSED_SHARE);
        self.places.extend(large.map(|piece| (piece.hash, (piece.object, piece.offset))));
    }

    /// Reads the head, which fails if the point would be refused.
    pub fn begin(&mut self) -> Result<Name> {
        if let Some((name, _)) = &self.begun {
            return Ok(*name);
        }
        let found = (self.read_head)()?;
        let epoch = found.head.epoch;
        if self.spare.epoch != epoch {
            *self.spare = Spare { epoch, ..Spare::default() };
        }
        let name = self.repository.new_name(Kind::Point, self.number, epoch, self.at);
        Ok(self.begun.insert((name, found)).0)
    }

    /// The pieces of a file whose bytes from `start` on are read from `content`.
    pub fn compare(
        &mut self,
        content: &mut dyn Read,
        start: u64,
        old: &[Piece],
    ) -> Result<Vec<Piece>> {
        let from = |at: u64| old.partition_point(|piece| piece.at < at);
        let (mut pieces, mut block, mut at) = (old[..from(start)].to_vec(), Vec::new(), start);
        loop {
            block.clear();
            let read = content.take(self.sizes.block as u64).read_to_end(&mut block);
            if read.map_err(crate::archive::scratch_failed)? == 0 {
                pieces.shrink_to_fit();
                return Ok(pieces);
            }
            let mut rest = &block[..];
            for piece in &old[from(at)..] {
                match rest.split_at_checked(piece.len as usize) {
                    Some((bytes, after)) if piece.at == at && Hash::of(bytes) == piece.hash => {
                        (rest, at) = (after, piece.end());
                        pieces.push(*piece);
                    }
                    _ => break,
                }
            }
            if !rest.is_empty() {
                pieces.push(self.add(at, rest)?);
                at += rest.len() as u64;
            }
        }
    }

    /// The piece for these bytes at this place of a file.
    fn add(&mut self, at: u64, bytes: &[u8]) -> Result<Piece> {
        self.begin()?;
        let hash = Hash::of(bytes);
        match self.places.get(&hash).or_else(|| self.spare.places.get(&hash)) {
            Some(place) => Ok(self.piece(at, bytes, hash, *place)),
            None => self.add_anew(at, bytes, hash),
        }
    }

    /// As `add`, even if the remote has the bytes.
    pub fn add_anew(&mut self, at: u64, bytes: &[u8], hash: Hash) -> Result<Piece> {
        let point = self.begin()?;
        let place = match &mut self.inline {
            Some(inline) if inline.len() + bytes.len() <= self.sizes.inline => {
                (point, append(inline, bytes))
            }
            _ => {
                if self
                    .pack
                    .as_ref()
                    .is_some_and(|it| it.data.len() + bytes.len() > self.sizes.pack)
                {
                    self.send_pack()?;
                }
                let pack = self.pack.get_or_insert_with(|| Pack {
                    name: self.repository.new_name(Kind::Pack, point.number, point.epoch, point.at),
                    data: Vec::new(),
                    pieces: Vec::new(),
                });
                let offset = append(&mut pack.data, bytes);
                pack.pieces.push((hash, offset));
                (pack.name, offset)
            }
        };
        self.places.insert(hash, place);
        Ok(self.piece(at, bytes, hash, place))
    }

    fn piece(&self, at: u64, bytes: &[u8], hash: Hash, (object, offset): Place) -> Piece {
        Piece { at, len: bytes.len() as u32, hash, object, offset, since: self.number }
    }

    fn send_pack(&mut self) -> Result<()> {
        let Some(Pack { name, data, pieces }) = self.pack.take() else { return Ok(()) };
        self.repository.put_pack(name, &data)?;
        self.spare.places.extend(pieces.into_iter().map(|(hash, offset)| (hash, (name, offset))));
        Ok(())
    }

    /// Sends the last pack. Gives the point's name, the head that it is to replace, and its data.
    pub fn finish(mut self) -> Result<(Name, Versioned, Vec<u8>)> {
        let name = self.begin()?;
        self.send_pack()?;
        let head = self.begun.map_or_else(self.read_head, |(_, head)| Ok(head))?;
        Ok((name, head, self.inline.unwrap_or_default()))
    }
}

fn append(data: &mut Vec<u8>, bytes: &[u8]) -> u32 {
    data.extend_from_slice(bytes);
    (data.len() - bytes.len()) as u32
}
