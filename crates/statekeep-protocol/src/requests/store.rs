//! Requests of the store as a whole.

use statekeep::log::{LogDetails, LogInfo, Tidied, Verification};
use statekeep::{DocumentInfo, Erased, FileInfo, Maintenance, Operations, Store};

use super::search::Extent;
use crate::Json;

requests! {
    on store: Store, _store, tx;

    /// Applies operations to any documents, logs and files as one durable transaction.
    "commit" Commit {
        operations: Operations,
        /// Applies the transaction once, however often it is sent with this key within a day.
        once: Option<String>,
    } -> statekeep::Commit<()> {
        store.apply(&once.iter().try_fold(operations, |operations, key| operations.once(key))?)
    }

    /// The files that are no documents or logs. None is opened.
    "files" Files {
        /// A pattern such as `images/*`.
        glob: Option<String>,
    } -> Vec<FileInfo> { store.files(glob.as_deref()) }

    /// The documents that have a file, each with its gravest problem.
    "documents" Documents {} -> Vec<DocumentInfo> { store.documents() }

    /// The names of the collections that the manifest declares.
    "collections" Collections {} -> Vec<String> { Ok(store.collections()) }

    /// The logs that have a file. None is opened.
    "logs" Logs {
        /// A pattern such as `chats/*`.
        glob: Option<String>,
    } -> Vec<LogInfo> { store.logs(glob.as_deref()) }

    /// The logs, newest first, each with its number of records and its first and last one.
    "log_details" Details { extent: Extent } -> Vec<LogDetails<Json>> {
        store.log_details(&extent.search()?)
    }

    /// Packs and removes old logs, as the manifest's retention says. This is audited.
    "tidy" Tidy {
        /// Changes nothing, and only says what would change.
        dry_run: bool,
    } -> Tidied { store.tidy(&Maintenance::new().dry_run(dry_run)) }

    /// Replaces a text with `[erased]` in every file and copy. This is audited, without the text.
    "erase" Erase {
        /// At least 8 characters.
        text: String,
        /// Changes nothing, and only says what would change.
        dry_run: bool,
    } -> Erased { store.erase(&text, &Maintenance::new().dry_run(dry_run)) }

    /// Reads the identity, every document and every log, and reports what is wrong with them.
    "verify" Verify {} -> Verification { store.verify() }
}
