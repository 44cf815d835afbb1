"""Generated from the Rust types: STATEKEEP_REGENERATE=1 cargo test -p statekeep-protocol"""

from __future__ import annotations

from typing import Any, Literal, TypeAlias, TypedDict

CandidateStatus: TypeAlias = Literal["used", "shadowed", "blank", "blocked"]
"""What became of a candidate."""

ConflictKind: TypeAlias = Literal["value", "record", "file"]
"""What a `SyncConflict` is about."""

DirSource: TypeAlias = Literal["option", "env", "peek", "default"]
"""What chose a directory, strongest first."""

Level: TypeAlias = Literal["ok", "warning", "error"]
"""How serious a finding is."""

Side: TypeAlias = Literal["mine", "theirs"]
"""One of the two versions that a merge joins."""

State: TypeAlias = Literal["active", "held", "archived", "purged"]
"""Where a store is in its life."""


class Appended(TypedDict):
    """What an append did."""

    appended: int
    """How many records were written."""
    duplicates: int
    """How many were exact retries, which the log had already."""


class _AuditEntry(TypedDict, total=False):
    reason: str
    """Why, if the user said."""
    target: str
    """The log or the backup concerned."""


class AuditEntry(_AuditEntry):
    """One line of the audit log."""

    at: str
    """When, as RFC 3339 in UTC."""
    action: str
    """The last word of the command, such as `hold` or `prune`."""
    user: str
    """The account's name, as its environment gave it."""


class Backup(TypedDict):
    """A backup that was listed, verified or restored."""

    name: str
    """Its name in its folder."""
    location: str
    """Its path or URL."""
    id: str | None
    """The store's id. `None` if the directory had none, or if it takes a key to tell."""
    app: str | None
    """The store's app, if that is known."""
    created_at: str
    """The moment that it shows, as RFC 3339 in UTC."""
    files: int
    """How many files it holds, statekeep's own aside. 0 if it takes a key to tell."""
    bytes: int
    """The archive's size."""
    encrypted: bool
    """Whether it takes a key to open."""


class _Candidate(TypedDict, total=False):
    alias: str
    line: int
    path: str


class Candidate(_Candidate):
    """One value that a layer has for a key."""

    layer: str
    status: CandidateStatus
    value: str
    """Asterisks, unless the value is empty or was to be revealed."""
    reason: str


class _Check(TypedDict, total=False):
    hint: str
    """What to do about it."""
    line: int
    """The line concerned, counted from 1."""
    path: str
    """The file or folder concerned."""


class Check(_Check):
    """One thing that was checked, and how it stands. It never holds a secret value."""

    id: str
    """The stable topic, such as `permissions`. Several checks may share one."""
    level: Level
    """How serious it is."""
    message: str
    """What was found."""


class _Commit(TypedDict, total=False):
    deleted: int
    """How many records were deleted."""


class Commit(_Commit):
    """What a transaction did."""

    revisions: dict[str, str]
    """The revision of each document and plain file that the transaction wrote to."""
    appended: int
    """How many records were written."""
    duplicates: int
    """How many records were exact retries, and were not written again."""
    replayed: bool
    """The transaction had been applied before, and nothing in it was applied now. Its key says
    so, or every append in it was an exact retry.
    """


class Created(TypedDict):
    """A backup that was just made."""

    location: str
    """Its path or URL."""
    id: str | None
    """The store's id, or `None` for a directory that has none."""
    created_at: str
    """The moment that it shows, as RFC 3339 in UTC."""
    files: int
    """How many files it holds, statekeep's own aside."""
    bytes: int
    """The archive's size."""
    skipped_secrets: list[str]
    """The secret files that were left out, by their paths under the data directory."""
    removed: list[str]
    """The older backups that `Backups.keep` removed."""


class Deleted(TypedDict):
    """What `Log.delete` did."""

    deleted: int
    """How many records were removed."""


class Directory(TypedDict):
    """One directory, and what chose it."""

    path: str
    """Always absolute."""
    source: DirSource
    """What chose it."""
    variable: str
    """The variable that moves it."""


class _DocumentInfo(TypedDict, total=False):
    problem: Problem
    """The gravest thing that is wrong with it."""


class DocumentInfo(_DocumentInfo):
    """A document that has a file."""

    name: str
    """The name, with its extension."""
    bytes: int
    """The file's size."""
    modified_at: str
    """When it last changed, in RFC 3339 and UTC."""
    secret: bool
    """Whether its values must not be shown or copied."""


class Edited(TypedDict):
    """The outcome of an edit."""

    path: str
    """The file, or for a change of trust the folder."""
    changed: bool
    """False if all was as asked already, and nothing was written."""


class EnvFile(TypedDict):
    """A file that a layer names."""

    layer: str
    """The layer's name."""
    path: str
    """Where the file is, or would be."""
    exists: bool
    """Whether there is a file. A directory does not count."""
    guarded: bool
    """Whether it is guarded, and not yet trusted."""
    skipped: list[Problem]
    """The lines that gave no value."""


class Erased(TypedDict):
    """What `Store.erase` did, or would do. None of it holds the text."""

    replaced: int
    """How often the text was replaced in `files`."""
    files: list[str]
    """The documents, logs and text files that held it."""
    copies: list[str]
    """The files under `.statekeep` that held it, such as a history."""
    elsewhere: list[str]
    """What may still hold it, each as a place, a colon and the remedy."""
    failed: list[str]
    """The places in `elsewhere` that should have lost the text and did not, such as a read-only
    file, or that could not be read. Binary files, backups and remotes are never among them.
    """


class Explanation(TypedDict):
    """Which layer gives a key its value, and why each of the others does not."""

    key: str
    candidates: list[Candidate]
    """Highest layer first."""
    files: list[EnvFile]


class FileInfo(TypedDict):
    """One entry of `Store.files`."""

    name: str
    """The path under the data directory."""
    bytes: int
    """The file's size."""
    modified_at: str
    """When it last changed, in RFC 3339 and UTC."""
    secret: bool
    """Whether its content must not be shown or copied."""


class HistoryEntry(TypedDict):
    """One revision in the history of a document or a plain file."""

    revision: str
    """The hash of its bytes."""
    at: str
    """When it was written, in RFC 3339 and UTC."""
    source: str
    """`write`, `undo`, `revert`, `seed` for built-ins, or `outside` for another program's edit."""
    bytes: int
    """Its size."""


class Hit(TypedDict):
    """A record that a search found."""

    log: str
    """The log's name, with its extension."""
    cursor: str
    """The record's place, from which that log can be read on."""
    record: Any
    """The record, or what was selected of it."""


class Issue(TypedDict):
    """One finding of a validation."""

    level: Literal["error", "warning"]
    """Only an error blocks a write."""
    where: str
    """The place in the value, as a JSON Pointer unless a kit has a notation of its own."""
    message: str
    """What is wrong, and what to do."""


class LayerFile(TypedDict):
    """The file of one layer of a document."""

    layer: str
    """The layer's name."""
    path: str
    """Where the file is, or would be."""
    exists: bool
    """Whether there is a file, damaged or not."""
    guarded: bool
    """Whether it is there, guarded, and not yet trusted."""


class _LayerValue(TypedDict, total=False):
    line: int
    """The line on which the value starts."""
    path: str
    """The layer's file, unless this is a default."""


class LayerValue(_LayerValue):
    """The value that one layer of a document has at some place."""

    layer: str
    """The layer's name, `defaults`, or `file` for a document without layers."""
    status: CandidateStatus
    """Whether readers get this value, and if not, why."""
    value: Any
    """The value, as JSON."""


class _LogDetails(TypedDict, total=False):
    packed: bool
    """Whether it is packed. Its size is then the archive's, and its segments are not counted."""


class LogDetails(_LogDetails):
    """One entry of `Store.log_details`."""

    name: str
    """The path under the data directory, with its extension."""
    bytes: int
    """The size of all its files."""
    modified_at: str
    """When any of them last changed, as RFC 3339 in UTC."""
    segments: int
    """How many sealed segments it has."""
    records: int
    """How many records the log has."""
    first: Any
    """Its first record, unless it has none."""
    last: Any
    """Its last record, likewise."""


class _LogInfo(TypedDict, total=False):
    packed: bool
    """Whether it is packed. Its size is then the archive's, and its segments are not counted."""


class LogInfo(_LogInfo):
    """One entry of `Store.logs`."""

    name: str
    """The path under the data directory, with its extension."""
    bytes: int
    """The size of all its files."""
    modified_at: str
    """When any of them last changed, as RFC 3339 in UTC."""
    segments: int
    """How many sealed segments it has."""


class Packed(TypedDict):
    """What `Log.pack` did."""

    packed: str
    """The archive's path under the data directory."""
    bytes: int
    """The archive's size."""
    freed_bytes: int
    """How much less space the log takes. It is 0 if the log was packed already."""


class Paths(TypedDict):
    """An app's two directories. They need not exist yet."""

    data: Directory
    """Holds the store."""
    config: Directory
    """Holds the secrets."""


class PointInfo(TypedDict):
    """One moment of a store that its remote can restore."""

    point: str
    """Its id, such as `17-3fa9c2d1e5b0`."""
    at: str
    """The moment that it shows, as RFC 3339 in UTC."""
    machine: str
    """The name of the machine that sent it."""
    changed: list[str]
    """The files that were written or removed since the point before it."""


class _PointRestored(TypedDict, total=False):
    restored: list[str]
    """After a restore of a part: the documents, logs and files that were missing or differed."""


class PointRestored(_PointRestored):
    """What `Remote.restore` did."""

    location: str
    """The remote's URL or path."""
    point: str
    """The point that was restored."""
    at: str
    """The moment that it shows, as RFC 3339 in UTC."""
    machine: str
    """The name of the machine that sent it."""
    files: int
    """How many files it holds, statekeep's own aside. After a restore of a part, how many
    matched.
    """
    joined: bool
    """Whether the store may now send the remote's next point."""
    previous: str | None
    """The folder that holds the replaced files, if there were any. It opens as a store."""


class Positioned(TypedDict):
    """A record, and its place in its log."""

    cursor: str
    """For `after` and `before`. It is opaque, and survives sealing and restore."""
    record: Any


class _Problem(TypedDict, total=False):
    column: int
    """The column concerned, counted from 1."""
    hint: str
    """What to do about it."""
    issues: list[Issue]
    """The findings of the validation that failed."""
    key: str
    """The variable concerned."""
    line: int
    """The line concerned, counted from 1."""
    path: str
    """The file concerned."""


class Problem(_Problem):
    """An error, or a warning about something that was skipped, repaired or overridden."""

    code: str
    """The stable kind, such as `not_found`."""
    message: str
    """What happened."""


class Provenance(TypedDict):
    """Every value that a document could have at one place, and every file that was consulted."""

    pointer: str
    """The place that the path means, as a JSON Pointer."""
    candidates: list[LayerValue]
    """Highest layer first. Several are `used` where objects merge or arrays are joined."""
    files: list[LayerFile]
    """Highest first, missing ones too."""


class Pruned(TypedDict):
    """What `Log.prune` removed."""

    removed: list[str]
    """The sealed segments, by their paths under the data directory."""
    bytes: int
    """Their total size."""


class Purged(TypedDict):
    """What `Store.purge` did, by paths under the data directory."""

    removed: list[str]
    """The documents and logs that the store declared, and the files that it wrote."""
    left: list[str]
    """Secret files, other programs' files, and the targets of symlinks that were removed."""


class Pushed(TypedDict):
    """What a push did."""

    point: str
    """The point that holds the store as it is."""
    changed: bool
    """False if the remote had it already."""


class Quarantined(TypedDict):
    """A copy of damaged or displaced bytes."""

    path: str
    """Where the copy is."""
    at: str
    """When it was made, in RFC 3339 and UTC."""
    bytes: int
    """Its size."""


class Remark(TypedDict):
    """An issue, and its place in a text. It serializes as the issue, with `line` and `column`."""

    level: Literal["error", "warning"]
    """Only an error blocks a write."""
    where: str
    """The place in the value, as a JSON Pointer unless a kit has a notation of its own."""
    message: str
    """What is wrong, and what to do."""
    line: int
    """The line of the value, or of the nearest one around it that is there, counted from 1."""
    column: int
    """The column likewise, in characters."""


class RemoteAdded(TypedDict):
    """What `Remote.add` did."""

    location: str
    """The remote's URL or path."""
    created: bool
    """False if the remote was there already."""
    encrypted: bool
    """Whether it is encrypted."""
    point: str | None
    """Its newest point, if it has any."""


class RemoteFailure(TypedDict):
    """Something that went wrong with a remote, and has not been mended."""

    at: str
    """When it first happened, as RFC 3339 in UTC."""
    code: str
    """The error's code, such as `conflict`."""
    message: str
    """What happened."""
    hint: str | None
    """What to do about it."""


class RemotePruned(TypedDict):
    """What `Remote.prune` did."""

    kept: int
    """How many points stay."""
    removed: int
    """How many objects were deleted."""
    freed_bytes: int
    """Their size."""
    keep: Retention
    """The remote's retention from now on."""


class RemoteStatus(TypedDict):
    """What `Remote.status` gives."""

    location: str
    """The remote's URL or path."""
    point: str | None
    """The newest point that this store sent or was restored from."""
    pending: bool
    """Whether any file has changed since the last push."""
    behind: bool
    """Whether changes are pending while nothing is pushing, or have been for over a minute."""
    watching: bool
    """Whether a process is pushing continuously."""
    lag_ms: int | None
    """While changes are pending, the time since the last success. Otherwise 0."""
    last_success_at: str | None
    """The last moment that the remote is known to hold, as RFC 3339 in UTC."""
    failure: RemoteFailure | None
    """Why pushes fail, or else what a check found damaged. It is `None` once that is mended."""
    two_way: bool
    """Whether it is for two-way sync."""
    conflicts: int
    """How many of this machine's conflicts are not resolved."""
    skipped: list[Skipped]
    """What the last sync left out, and the symlinks that lead out of the data directory."""
    newest: str | None
    """The remote's newest point, or `None` if it has none or could not be asked."""
    bytes: int | None
    """The size of the remote's objects, or `None` if it could not be asked."""
    keep: Retention | None
    """For how long it keeps its points, or `None` if it could not be asked."""


class RemoteVerified(TypedDict):
    """What `Remote.verify` found whole."""

    location: str
    """The remote's URL or path."""
    points: int
    """How many points can be restored."""
    objects: int
    """How many objects they need."""


class RenderedPhase(TypedDict):
    """The prompts of one agent phase."""

    phase: str
    """The phase's name."""
    agent: str
    """The agent's name."""
    model: str
    """The agent's model."""
    systemPrompt: str
    """The system prompt, with its tokens replaced."""
    userPrompt: str
    """The user prompt likewise, then the inputs that neither mentions, then `## Report`."""


class Repaired(TypedDict):
    """What `Log.repair` did."""

    damaged_lines: int
    """How many damaged lines were taken out."""
    salvaged: int
    """How many whole records in those lines were kept."""
    accepted: int
    """How many outside deletions and changes `verify` no longer reports."""
    quarantined: list[str]
    """The files that hold the damaged lines."""


class Replication(TypedDict):
    """How a store stands with its remote, as its status says."""

    location: str
    """The remote's URL or path."""
    point: str | None
    """The newest point that this store sent or was restored from."""
    pending: bool
    """Whether any file has changed since the last push."""
    behind: bool
    """Whether changes are pending while nothing is pushing, or have been for over a minute."""
    watching: bool
    """Whether a process is pushing continuously."""
    lag_ms: int | None
    """While changes are pending, the time since the last success. Otherwise 0."""
    last_success_at: str | None
    """The last moment that the remote is known to hold, as RFC 3339 in UTC."""
    failure: RemoteFailure | None
    """Why pushes fail, or else what a check found damaged. It is `None` once that is mended."""
    two_way: bool
    """Whether it is for two-way sync."""
    conflicts: int
    """How many of this machine's conflicts are not resolved."""
    skipped: list[Skipped]
    """What the last sync left out, and the symlinks that lead out of the data directory."""


class _Restored(TypedDict, total=False):
    restored: list[str]
    """After a restore of a part: the documents, logs and files that were missing or differed."""


class Restored(_Restored):
    """What `Backups.restore` did."""

    backup: Backup
    """The backup that was restored."""
    previous: str | None
    """The folder that holds the replaced files, if there were any. It opens as a store."""


class RestoredCredentials(TypedDict):
    """What `Backups.restore_credentials` did."""

    location: str
    """The backup that was restored."""
    restored: list[str]
    """The files that were written."""
    unchanged: list[str]
    """The files that were as the backup has them already."""
    previous: list[str]
    """Copies of the files that were replaced. They are secret files too."""


class Retention(TypedDict):
    """For how many seconds a remote keeps its points."""

    all: int
    """Every point."""
    hourly: int
    """The last point of each hour."""
    daily: int
    """The last point of each day, in UTC."""


class Scanned(TypedDict):
    """A record, and the log that it is in."""

    log: str
    """The log's name, with its extension."""
    record: Any
    """The record, or what was selected of it."""


class Skipped(TypedDict):
    """A file that a sync neither took in nor sent, or a symlink whose content a remote lacks."""

    name: str
    """Its path under the data directory."""
    code: str
    """The error's code, such as `damaged`."""
    message: str
    """Why it was left out."""
    hint: str | None
    """What to do about it."""


class _Status(TypedDict, total=False):
    remote: Replication
    """How the store stands with its remote, if it has one."""


class Status(_Status):
    """What `Store.status` gives."""

    app: str
    """The app that the store belongs to, else the one that is looking."""
    dir: str
    """The data directory."""
    id: str | None
    """`None` before the first write."""
    state: State | None
    """`None` before the first write."""
    created_at: str | None
    """When the store got its id, as RFC 3339 in UTC."""
    clock_ms: int | None
    """See `Store.clock`."""
    documents: list[DocumentInfo]
    """The documents that have a file."""
    logs: list[LogInfo]
    """The logs that have a file."""


class _SyncConflict(TypedDict, total=False):
    copy: str
    """For a file, where the bytes of the side that gave way are."""
    path: str
    """For a value, its JSON Pointer."""
    removed: Side
    """The side that removed it, which shows as `None`."""


class SyncConflict(_SyncConflict):
    """Something that this machine and another both changed."""

    id: str
    """What to resolve it by."""
    name: str
    """The document, log or file."""
    kind: ConflictKind
    """What `mine` and `theirs` are."""
    mine: Any
    """What this machine had."""
    theirs: Any
    """What the other had published."""
    kept: Side
    """The side that the merge left in the store."""
    at: str
    """When that was, as RFC 3339 in UTC."""


class Synced(TypedDict):
    """What a sync did."""

    point: str
    """The newest point, which this store now agrees with."""
    sent: int
    """How many documents, logs and files it sent or removed at the remote."""
    received: int
    """How many it changed or removed here."""
    conflicts: int
    """How many conflicts it added."""
    skipped: list[Skipped]
    """What it had to leave out. Each sync tries those again."""


class Tidied(TypedDict):
    """What `Store.tidy` did, or would do."""

    packed: list[str]
    """The logs that were packed."""
    removed: list[str]
    """The logs and the sealed segments that were removed."""
    freed_bytes: int
    """How much less space the logs take. A dry run counts only what it would remove."""


class Upgraded(TypedDict):
    """An item after `Collection.upgrade`."""

    key: str
    """Its key."""
    item: Any
    """The item as it is now."""
    kept: list[str]
    """The JSON Pointers of the fields that both sides changed, where the user's value stayed."""


class Verification(TypedDict):
    """What `Log.verify` or `Store.verify` found."""

    records: int
    """How many records can be read."""
    problems: list[Problem]
    """Damaged lines, records that break the schema, and files changed from outside."""


class View(TypedDict):
    """A document at one moment."""

    revision: str | None
    issues: list[Issue]
    """What the schema and the validators find in the value."""
    damage: Problem | None
    """What is wrong with the file, if the value is the last good revision or the defaults."""
    value: Any
    """There is none with no file and no defaults."""


class Written(TypedDict):
    """What a write to one document or plain file did."""

    revision: str | None
    """The file's revision now, or `None` if there is no file."""
    changed: bool
    """False if the file already said the same, and was left alone."""
