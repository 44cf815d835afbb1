//! What a platform can do, as data, so that the simulation can vary it.

#[derive(Clone, Copy, Debug)]
pub(crate) struct Capabilities {
    /// Two files can swap names in one step. A filesystem may still refuse it.
    pub exchange: bool,
    /// Whoever has a file open can keep others from opening or moving it. On some filesystems,
    /// any open handle keeps it from being renamed over.
    pub has_share_modes: bool,
    /// A file that is open only for reading can be synced.
    pub syncs_read_only_files: bool,
    /// Asking for a file's timestamps slows its next sync.
    pub costly_timestamps: bool,
}

impl Capabilities {
    /// Those of the platform that this build is for.
    pub const NATIVE: Capabilities = Capabilities {
        exchange: cfg!(any(target_os = "linux", target_os = "macos")),
        has_share_modes: cfg!(windows),
        syncs_read_only_files: cfg!(unix),
        costly_timestamps: cfg!(target_os = "linux"),
    };
}
