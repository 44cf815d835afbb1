//! Gathering small pieces from many objects into few, so that a restore takes few requests.

use std::collections::{BTreeMap, HashMap};

use statekeep::Result;

use super::upload::Upload;
use crate::remote::format::{Body, Hash, Name, Piece};
use crate::remote::listing::Listing;

/// What is moved is in memory, so a point moves at most so many packs' worth.
const MAX_MOVED_PACKS: u64 = 4;

/// Sends again what the listing still needs of the sparse objects since `base`.
///
/// The more points this one sums up, the more an object may hold and still count as sparse.
pub(super) fn compact(
    upload: &mut Upload,
    listing: &mut Listing,
    base: Option<Name>,
    recent: &HashMap<Name, Vec<u8>>,
) -> Result<()> {
    upload.begin()?;
    let (sizes, since) = (upload.sizes, base.map_or(0, |base| base.number));
    let most = sizes.pack as u64 / 4;
    let span = upload.number - since;
    let limit = base.map_or(most, |_| most.min(sizes.block as u64 * span / sizes.fan));
    let mut objects = BTreeMap::<Name, (u64, Vec<Piece>)>::new();
    for piece in listing.entries.values().flat_map(|entry| entry.pieces()) {
        if (since + 1..upload.number).contains(&piece.object.number) {
            let (needed, pieces) = objects.entry(piece.object).or_default();
            *needed += u64::from(piece.len);
            pieces.extend((*needed < limit).then_some(*piece));
        }
    }
    let mut sparse = Vec::from_iter(objects.into_iter().filter(|(_, (needed, _))| *needed < limit));
    sparse.sort_by_key(|(_, (needed, _))| *needed);
    let mut room = MAX_MOVED_PACKS * sizes.pack as u64;
    sparse.retain(|(_, (needed, _))| room.checked_sub(*needed).map(|left| room = left).is_some());

    let repository = upload.repository;
    let fetched = repository.each(&sparse, |(name, (_, pieces))| {
        let read = recent.get(name).is_none().then(|| repository.data(*name)).transpose()?;
        let data = read.as_ref().or(recent.get(name)).map_or(&[][..], Vec::as_slice);
        let cut = |piece: &Piece| Some(((*name, piece.hash), piece.within(data)?.to_vec()));
        pieces.iter().map(cut).collect::<Option<Vec<_>>>().ok_or_else(|| repository.altered(*name))
    })?;
    let moved: HashMap<(Name, Hash), Vec<u8>> = fetched.into_iter().flatten().collect();
    let bytes_of = |piece: &Piece| moved.get(&(piece.object, piece.hash)).map(Vec::as_slice);

    let block_of = |piece: &Piece| piece.at / sizes.block as u64;
    let join =
        |a: &Piece, b: &Piece| block_of(a) == block_of(b) && bytes_of(a).and(bytes_of(b)).is_some();
    for entry in listing.entries.values_mut().filter(|_| !moved.is_empty()) {
        let Body::File { pieces, .. } = &mut entry.body else { continue };
        if !pieces.iter().any(|piece| bytes_of(piece).is_some()) {
            continue;
        }
        let merge = |run: &[Piece]| match run.iter().map(bytes_of).collect::<Option<Vec<_>>>() {
            Some(parts) => {
                let bytes = parts.concat();
                upload.add_anew(run[0].at, &bytes, Hash::of(&bytes))
            }
            None => Ok(run[0]),
        };
        *pieces = pieces.chunk_by(join).map(merge).collect::<Result<_>>()?;
    }
    Ok(())
}

/// Sends all pieces of earlier objects again. They come from the remote, since a store of a two-way
/// sync need not have every file as it was published.
pub(super) fn repack(upload: &mut Upload, listing: &mut Listing) -> Result<()> {
    let mut objects = BTreeMap::<Name, Vec<&mut Piece>>::new();
    for entry in listing.entries.values_mut() {
        let Body::File { pieces, .. } = &mut entry.body else { continue };
        for piece in pieces.iter_mut().filter(|piece| piece.object.number < upload.number) {
            objects.entry(piece.object).or_default().push(piece);
        }
    }
    for (name, pieces) in objects {
        let (data, mut moved) = (upload.repository.data(name)?, HashMap::<Hash, Piece>::new());
        for piece in pieces {
            let bytes = piece.within(&data).ok_or_else(|| upload.repository.altered(name))?;
            *piece = match moved.get(&piece.hash) {
                Some(same) => Piece { at: piece.at, ..*same },
                None => upload.add_anew(piece.at, bytes, piece.hash)?,
            };
            moved.insert(piece.hash, *piece);
        }
    }
    Ok(())
}
