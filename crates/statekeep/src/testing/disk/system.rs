//! The operating systems and filesystems that a machine can behave as.

use crate::platform::disk::Capabilities;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum System {
    /// What any Unix does.
    #[default]
    Posix,
    /// Adds hard links, and tells who writes a file and when it last started.
    Linux,
    /// Gives an exclusive lock only on a file that is open for writing.
    Nfs,
    MacOs,
    /// Windows 10 on NTFS: no exchange, no sync of a file that is open for reading, and a scanner.
    Ntfs,
    /// Windows with the worst of FAT, exFAT and SMB. An open file cannot be renamed over, a
    /// directory has no sync, and a file has the inode number of the last one that had its name.
    Fat,
}

impl System {
    /// What the production code is told. The rest it has to find out, or do without.
    pub(super) fn capabilities(self) -> Capabilities {
        Capabilities {
            exchange: !self.is_windows(),
            has_share_modes: self.is_windows(),
            syncs_read_only_files: !self.is_windows(),
            costly_timestamps: matches!(self, System::Posix | System::Linux),
        }
    }

    pub(super) fn is_windows(self) -> bool {
        matches!(self, System::Ntfs | System::Fat)
    }

    pub(super) fn has_hard_links(self) -> bool {
        !matches!(self, System::Posix | System::Fat)
    }
}
