//! Reading the bytes of a point's files, for a restore, an import or a sync.

use std::collections::BTreeMap;

use statekeep::Result;

use super::format::{Entry, Name, Piece};
use super::repository::Repository;

impl Repository {
    /// Reads each object that the files need once, and gives `take` each file's pieces in it.
    ///
    /// A file is known by its index. Several threads call `take` at once.
    pub fn fetch<'a>(
        &self,
        files: impl Iterator<Item = &'a Entry>,
        take: impl Fn(usize, &[(u64, &[u8])]) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut objects = BTreeMap::<Name, Vec<(usize, &Piece)>>::new();
        for (index, entry) in files.enumerate() {
            for piece in entry.pieces() {
                objects.entry(piece.object).or_default().push((index, piece));
            }
        }
        let fetched = self.each(&Vec::from_iter(objects), |(name, pieces)| {
            let data = self.data(*name)?;
            pieces.chunk_by(|a, b| a.0 == b.0).try_for_each(|file| {
                let parts = file.iter().map(|(_, piece)| Some((piece.at, piece.within(&data)?)));
                take(
                    file[0].0,
                    &parts.collect::<Option<Vec<_>>>().ok_or_else(|| self.altered(*name))?,
                )
            })
        });
        fetched.map(drop)
    }
}
