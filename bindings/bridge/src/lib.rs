//! What the Node and Python packages share: the library's calls, with JSON text in and out.
//!
//! The *host* is the language on the other side. It calls a [`Session`] directly, or through a
//! [`WorkerThread`], which can hold the store's lock while the host runs its own code.
//!
//! | Text | Form |
//! |---|---|
//! | method | `document.set`, or inside a transaction `tx.document.set` |
//! | request | a JSON object, whose keys may be in camel case or snake case |
//! | reply | empty for no value, JSON, or `!` and an error; after any warnings, as `?`, an array and LF |
//! | question | `change:VALUE`, `scope:`, `more:`, `check:`, or `N:VALUE` for the manifest's Nth function |
//! | answer | JSON (for `more`, JSON Lines or base64), or `!` and a label for the host's exception |

mod batch;
mod caller;
mod calls;
mod chunks;
mod doubles;
mod options;
mod session;
mod worker_thread;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use caller::Caller;
pub use session::Session;
pub use statekeep::internal::Notifier;
pub use worker_thread::WorkerThread;

/// A panic becomes an exception and the host goes on, so a poisoned mutex must go on too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
