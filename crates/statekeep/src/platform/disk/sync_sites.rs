//! Names for places in the commit protocol, by which the simulation shows what it has tested.

/// An enum whose variants tests can go through.
macro_rules! listed {
    ($(#[$doc:meta])* enum $list:ident { $($(#[$item_doc:meta])* $item:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) enum $list {
            $($(#[$item_doc])* $item,)*
        }

        #[cfg(test)]
        impl $list {
            pub const ALL: &[$list] = &[$($list::$item),*];
        }
    };
}

#[cfg(any(test, fuzzing))]
pub(crate) use listed;

listed! {
    /// Each reason to sync, so that tests can count syncs and leave each kind out in turn.
    enum SyncSite {
        /// A new directory's entry in its parent.
        NewDirectory,
        /// A temporary file, before it takes its target's place.
        StagedFile,
        /// The directory of a staged file that a record is about to name.
        StagedEntry,
        /// The directories in which a plan removed or renamed files.
        VacatedEntry,
        /// The directories in which staged files took their places.
        FilledEntry,
        /// The directory in which a file was replaced or removed.
        ReplacedEntry,
        /// A file that cannot be renamed over, and has no journal record.
        InPlace,
        /// The commit point.
        JournalRecord,
        /// Records that a dead writer or a failed sync left, written again.
        JournalRewrite,
        /// The header that retires the records.
        JournalEpoch,
        /// The folders that lead to the journal.
        JournalEntry,
        /// A payload too large for the journal, or the old bytes of a file written in place.
        Spool,
        SpoolEntry,
        /// A file that the journal's records changed.
        Checkpointed,
        CheckpointedEntry,
        /// A file as another program left it, before a record builds on it.
        Outside,
        OutsideEntry,
        Quarantined,
        QuarantinedEntry,
        /// The note that tells a purge that a file is ours.
        WrittenNote,
    }
}

listed! {
    /// Each branch that the simulation must reach.
    enum Case {
        /// A lone document goes to disk without the journal.
        Replace,
        ReplaceFinished,
        Journal,
        HotWrite,
        Buffered,
        /// A retry is acknowledged, or the like, while its original is only buffered.
        BufferedMadeDurable,
        /// A record that was published first gets its sync, with nobody else to share it.
        SharedSyncMade,
        SpooledInput,
        SpooledPayload,
        /// A document's timestamp was too recent to trust, and its bytes were the same.
        DocumentReread,
        /// A document that was just written was read without its timestamps.
        UntimedRead,
        Conflict,
        NoRoomToAppend,
        OutcomeUnknown,
        Exchanged,
        RenamedWithoutExchange,
        Displaced,
        /// A file that is open moves away, since it cannot be renamed over.
        SetAside,
        /// A call is repeated, since another program has the file to itself.
        FileHeld,
        WrittenInPlace,
        JournalGrown,
        JournalFull,
        CheckpointOnClose,
        Sealed,
        Packed,
        Unpacked,
        /// A plan that a format 1 record cannot hold.
        PlanWrapped,
        PlanRecovered,
        /// A recovery notes the end of a plan's first stage.
        StageRecorded,
        /// Another program appended to a log while its successor was staged.
        LinesCarriedOver,
        /// The next writer finishes the record of one that died.
        DeadWriterFinished,
        /// A sync failed or may have, so all of the epoch is written again.
        EpochRewritten,
        RecoveredAlone,
        ReadFinishesCommit,
        NeedsRecovery,
        Parked,
        Unparked,
        DocumentWasRemnant,
        DocumentWasEarlier,
        DocumentWasEdited,
        LogHadNulTail,
        LogHadNulHole,
        LogHadOtherLines,
        /// A power cut left NULs where an unsynced record was.
        NulGapsCleared,
    }
}
