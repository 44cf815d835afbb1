//! What a platform can do, as data, so that the simulation can vary it.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    /// Two files can swap names in one step. A filesystem may still refuse it.
    pub exchange: bool,
    /// A file that is open can be renamed over.
    pub replaces_open_files: bool,
    /// A lock on a file does not stop other processes from reading it.
    pub advisory_locks: bool,
    /// A file that is open only for reading can be synced.
    pub syncs_read_only_files: bool,
    /// Two files that exist at the same time never have the same inode number.
    pub unique_inodes: bool,
    /// Asking for a file's timestamps slows its next sync.
    pub costly_timestamps: bool,
}

impl Capabilities {
    /// Those of the platform that this build is for.
    pub const NATIVE: Capabilities = Capabilities {
        exchange: cfg!(any(target_os = "linux", target_os = "macos")),
        replaces_open_files: cfg!(unix),
        advisory_locks: cfg!(unix),
        syncs_read_only_files: cfg!(unix),
        unique_inodes: cfg!(unix),
        costly_timestamps: cfg!(target_os = "linux"),
    };
}
