//! The account of every write, and what must hold at the end.
//!
//! Each write has words that no other has. A word is `t`, `i` or `l`, and eight digits. Only a `t`
//! is ever erased, an `i` names a record or an item, and an `l` must stay on its machine.

use std::collections::{BTreeMap, BTreeSet};

/// A word, and the document, log or file that it is in.
pub type Placed = (String, String);

/// Files by their paths under the data directory.
pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Ledger {
    /// How often each was put there by a write that was acknowledged.
    written: BTreeMap<Placed, u32>,
    /// Overwritten or removed by someone who had it before them.
    retired: BTreeSet<Placed>,
    /// On the side of a conflict that gave way, which is listed still or was resolved.
    gave_way: BTreeSet<Placed>,
    /// On the side of a conflict that stayed.
    prevailed: BTreeSet<Placed>,
    /// For each machine, what other programs have written or retired there since its last sync.
    /// They sync no folder, so a power cut may undo that.
    pub unsynced: [BTreeSet<Placed>; 3],
    /// So undone, perhaps.
    undone: BTreeSet<Placed>,
    pub erased: BTreeSet<String>,
}

pub fn words_in(bytes: &[u8]) -> impl Iterator<Item = String> {
    let is_word = |it: &&[u8]| b"til".contains(&it[0]) && it[1..].iter().all(u8::is_ascii_digit);
    bytes.windows(9).filter(is_word).map(|word| String::from_utf8_lossy(word).into_owned())
}

pub fn unpacked(name: &str, bytes: &[u8]) -> Vec<u8> {
    if name.ends_with(".zst") { zstd::decode_all(bytes).unwrap() } else { bytes.to_vec() }
}

/// With repeats. A log's segments and archive count as the log.
pub fn placed_in(files: &Files) -> Vec<Placed> {
    let words = files.iter().flat_map(|(name, bytes)| {
        let item = name.split('.').next().unwrap_or_default();
        Vec::from_iter(words_in(&unpacked(name, bytes)).map(|word| (word, item.to_owned())))
    });
    words.collect()
}

impl Ledger {
    /// Notes a write by what it did to its machine's files.
    pub fn note(&mut self, before: &Files, after: &Files) {
        let [before, after] = [before, after].map(|files| BTreeSet::from_iter(placed_in(files)));
        self.retired.extend(before.difference(&after).cloned());
        after.difference(&before).for_each(|it| *self.written.entry(it.clone()).or_default() += 1);
    }

    pub fn note_outside(&mut self, site: usize, before: &Files, after: &Files) {
        let [before, after] = [before, after].map(|files| BTreeSet::from_iter(placed_in(files)));
        self.unsynced[site].extend(before.symmetric_difference(&after).cloned());
    }

    /// A write that has been published must outlast the power cut.
    pub fn note_power_cut(&mut self, site: usize, published: &Files) {
        let (published, unsynced) =
            (placed_in(published), std::mem::take(&mut self.unsynced[site]));
        let may_be_undone = |it: &Placed| self.retired.contains(it) || !published.contains(it);
        self.undone.extend(Vec::from_iter(unsynced.into_iter().filter(may_be_undone)));
    }

    /// `copy` is the file that gave way, if any.
    pub fn note_conflict(&mut self, conflict: &statekeep::SyncConflict, copy: &[u8]) {
        let side = |json: &str| placed_in(&Files::from([(conflict.name.clone(), json.into())]));
        let mut sides = [conflict.mine.get(), conflict.theirs.get()].map(side);
        sides.rotate_left(usize::from(conflict.kept == statekeep::Side::Mine));
        let [loser, winner] = sides;
        self.gave_way.extend(loser.into_iter().chain(side(&String::from_utf8_lossy(copy))));
        self.prevailed.extend(winner);
        // A value that stays keeps its key, which the conflict has in its path.
        if conflict.removed != Some(conflict.kept) {
            self.prevailed.extend(side(conflict.path.as_deref().unwrap_or_default()));
        }
    }

    /// `files` are what all machines have in the end.
    pub fn check(&self, files: &Files) {
        let all = placed_in(files);
        let there = BTreeSet::from_iter(&all);
        for placed in self.written.keys().filter(|(word, _)| !word.starts_with('l')) {
            let is_accounted_for = there.contains(placed)
                || self.retired.contains(placed)
                || self.gave_way.contains(placed)
                || self.undone.contains(placed)
                || self.erased.contains(&placed.0);
            assert!(is_accounted_for, "{placed:?} was lost");
        }
        for placed in &there {
            let times =
                *self.written.get(placed).unwrap_or_else(|| panic!("nobody wrote {placed:?}"));
            let may_be_back =
                times > 1 || self.prevailed.contains(placed) || self.undone.contains(placed);
            assert!(!self.retired.contains(placed) || may_be_back, "{placed:?} came back");
            // Without ids, a log that two machines have renamed alike may have a record of each.
            let most = if placed.1.starts_with("chats/") { 1 } else { times as usize };
            let count = all.iter().filter(|it| it == placed).count();
            assert!(
                count <= most || placed.0.starts_with('t'),
                "{placed:?} is there {count} times"
            );
        }
    }
}

#[test]
fn a_removed_key_may_be_back_only_with_a_value_that_won_a_conflict() {
    let passes = |path: &str, removed: &str| {
        let files = Files::from([("config.toml".into(), br#"i00000001 = "[erased]""#.to_vec())]);
        let mut ledger = Ledger::default();
        ledger.note(&Files::new(), &files);
        ledger.note(&files, &Files::new());
        let mut conflict = serde_json::json!({
            "id": "", "at": "", "name": "config.toml", "kind": "value", "path": path,
            "mine": "[erased]", "theirs": "[erased]", "removed": removed, "kept": "theirs",
        });
        conflict[removed].take();
        ledger.note_conflict(&serde_json::from_str(&conflict.to_string()).unwrap(), &[]);
        std::panic::catch_unwind(|| ledger.check(&files)).is_ok()
    };
    assert!(passes("/i00000001", "mine"));
    assert!(!passes("/i00000001", "theirs"));
    assert!(!passes("/i00000002", "mine"));
}
