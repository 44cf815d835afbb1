//! Requests of the store as a whole.

use statekeep::log::{LogInfo, Verification};
use statekeep::{DocumentInfo, Operations, Store};

requests! {
    on store: Store, _store, tx;

    /// Applies operations to any documents and logs as one durable transaction.
    "commit" Commit { operations: Operations } -> statekeep::Commit<()> { store.apply(&operations) }

    /// The documents that have a file, each with its gravest problem.
    "documents" Documents {} -> Vec<DocumentInfo> { store.documents() }

    /// The names of the collections that the manifest declares.
    "collections" Collections {} -> Vec<String> { Ok(store.collections()) }

    /// The logs that have a file. None is opened.
    "logs" Logs {
        /// A pattern such as `chats/*`.
        glob: Option<String>,
    } -> Vec<LogInfo> { store.logs(glob.as_deref()) }

    /// Reads the identity, every document and every log, and reports what is wrong with them.
    "verify" Verify {} -> Verification { store.verify() }
}
