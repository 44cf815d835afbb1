//! Backup and restore of a [statekeep] store while its app runs, to disk or S3.
//!
//! A backup is a `.tar.zst` of the whole data directory at one moment between commits. Secret
//! files stay out of it, and have an encrypted backup of their own.
//!
//! ```
//! use statekeep::App;
//! use statekeep_backup::{Backups, Restore};
//!
//! # let sandbox = statekeep::Sandbox::new()?;
//! let app = App::new("myapp")?;
//! # let app = sandbox.app(app);
//! let store = app.open()?;
//! store.document::<serde_json::Value>("settings")?.set("theme", &"dark")?;
//! Backups::at(&app, "backups/")?.create(&store)?;
//!
//! let copy = app.with_data_dir("copy");
//! Backups::at(&copy, "backups/")?.restore(Restore::new())?;
//! assert_eq!(copy.inspect()?.id()?, store.id()?);
//! # Ok::<(), statekeep::Error>(())
//! ```
//!
//! To send each change as it happens, restore an earlier state or sync machines, see [`remote`].
//!
//! Every call blocks. The feature `s3` adds locations of the form `s3://bucket/key`.

mod archive;
mod backups;
mod catalog;
mod create;
mod credentials;
mod key;
mod naming;
mod packing;
mod progress;
mod recognition;
pub mod remote;
mod restore;
mod sqlite;
mod storage;
mod unpack;

pub use backups::Backups;
pub use catalog::Backup;
pub use create::Created;
pub use credentials::Credentials;
pub use key::Key;
pub use progress::Progress;
pub use restore::{Restore, Restored};
