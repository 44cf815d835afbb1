//! A data directory that a stranger's repository may have chosen, and filled.

use super::Store;
use crate::app::App;
use crate::engine::Folder;
use crate::error::{Error, IoContext, Result};
use crate::platform::disk::Kind;

impl Store {
    /// Refuses symlinks in a directory that an untrusted `.env` file chose.
    ///
    /// Recovery writes what the journal says, so a journal and a link that arrived together could
    /// otherwise put any bytes in any of the user's files.
    pub(crate) fn check_trust(app: &App, folder: &Folder) -> Result<()> {
        let Some(chooser) = app.untrusted_data_peek()? else { return Ok(()) };
        let mut folders = vec![folder.path.clone()];
        while let Some(current) = folders.pop() {
            let listed = folder.disk().list(&current).if_present("list the folder", &current)?;
            for (name, kind) in listed.into_iter().flatten() {
                if kind == Kind::Symlink {
                    let message = format!(
                        "this symlink is in a data directory that {} chose, which is not trusted",
                        chooser.display()
                    );
                    let command = app.definition().command();
                    return Err(Error::invalid(message).with_path(current.join(name)).with_hint(
                        format!("if both are yours, run `{command} env trust` in that folder"),
                    ));
                }
                folders.extend((kind == Kind::Directory).then(|| current.join(name)));
            }
        }
        Ok(())
    }
}
