//! The ids of the lines that a commit is about to append, in bounded memory.

use std::path::PathBuf;

use super::Table;
use super::chain::Chain;
use crate::engine::Folder;
use crate::error::Result;
use crate::log::parts::Place;

/// The places are offsets into those lines.
#[derive(Default)]
pub(in crate::log) struct PendingIds {
    pub(super) table: Table,
    /// The earlier entries of a very large batch, in files without a name.
    pub(super) spilled: Option<Chain>,
    end: u64,
}

impl PendingIds {
    /// The offset of the next line.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn find(&mut self, hash: u64) -> Result<Vec<Place>> {
        let mut places = Vec::from_iter(self.table.find(hash));
        self.spilled.as_mut().map(|chain| chain.find(hash, &mut places)).transpose()?;
        Ok(places)
    }

    /// Takes the next line, with the hash of its id if it is to be found.
    pub fn push(&mut self, folder: &Folder, hash: Option<u64>, line: &[u8]) -> Result<()> {
        hash.inspect(|hash| self.table.insert(*hash, Place(self.end)));
        self.end += line.len() as u64 + 1;
        if self.table.len() < folder.disk().sizes().pending_ids {
            return Ok(());
        }
        let chain = || Chain::open(folder, PathBuf::new(), folder.disk().random() as u64, false);
        let chain = self.spilled.get_or_insert_with(chain);
        if chain.extend(&self.table, Vec::new(), Place(self.end), false)? == Place(self.end) {
            self.table = Table::default();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::{Value, json};

    use crate::platform::disk::Sizes;
    use crate::testing::disk::Machine;
    use crate::{App, Code, Host};

    #[test]
    fn batches_whose_ids_go_to_disk_are_deduplicated_and_indexed() {
        let machine = Machine::new(1);
        machine.set_sizes(Sizes { inline: 1 << 10, pending_ids: 7, ..Sizes::default() });
        let open = || {
            let app = App::from_manifest(r#"{"name": "a", "logs": {"log": {"id": "/id"}}}"#);
            let host = Host::empty().with_cwd("/").with_disk(machine.process());
            let app = app.unwrap().with_host(host).with_data_dir("/data").with_config_dir("/etc");
            app.open().unwrap().log::<Value>("log").unwrap()
        };
        let (log, mut random, mut known) = (open(), fastrand::Rng::with_seed(1), BTreeSet::new());
        for round in 0..30 {
            // Every other batch has no retry.
            let ids = Vec::from_iter((0..random.u32(10..200)).map(|nth| match round % 2 {
                0 => 1000 * (round + 1) + nth,
                _ => random.u32(..1200),
            }));
            let records = || ids.iter().map(|id| json!({"id": id}));
            let clash = records().chain([json!({"id": ids[0], "other": true})]);
            assert_eq!(log.append_all(clash).unwrap_err().code(), Code::IdConflict);
            let new = ids.iter().filter(|id| known.insert(**id)).count();
            assert_eq!(log.append_all(records()).unwrap().appended, new as u64);
        }
        for log in [log, open()] {
            assert_eq!(log.read().unwrap().count(), known.len());
            known.iter().for_each(|id| assert_eq!(log.get(id).unwrap(), Some(json!({"id": id}))));
        }
    }
}
