//! The simulated app's files. The model spells each name in lower case, and no two kinds share one.

pub(super) const DATA: &str = "/home/data";
/// Where links out of the store lead.
pub(super) const OUTSIDE: &str = "/dotfiles";

pub(super) const MANIFEST: &str = r#"{
  "name": "simulated",
  "documents": {
    "hot": { "hot": true },
    "deep/er/hot": { "hot": true },
    "auth": { "secret": true }
  },
  "logs": {
    "events": { "id": "/id", "segment_mb": 0.004, "pack_after_days": 0 },
    "deep/threads": { "id": "/id", "segment_mb": 0.004, "pack_after_days": 0 }
  }
}"#;

pub(super) type Name = &'static str;

pub(super) const PLAIN: Name = "plain";
pub(super) const HOT: Name = "hot";
/// In some runs, a symlink that leads out of the store.
pub(super) const LINKED: Name = "linked";
/// In some runs, a mount point.
pub(super) const MOUNTED: Name = "mounted";
pub(super) const SECRET: Name = "auth";
pub(super) const DOCUMENTS: [Name; 8] =
    [PLAIN, HOT, "deep/plain", "deep/er/hot", LINKED, MOUNTED, "current", MIRRORED];

/// A log with ids and segments. In some runs, a symlink that leads out of the store.
pub(super) const WITH_IDS: Name = "events";
pub(super) const LOGS_WITH_IDS: [Name; 2] = [WITH_IDS, "deep/threads"];
pub(super) const LOGS: [Name; 6] =
    [WITH_IDS, "deep/threads", "notes", "chats/one", "latest", "today"];

pub(super) const FILE: Name = "memory.md";
pub(super) const FILES: [Name; 4] = [FILE, "deep/image.png", "chats/attachment", "readme.md"];

/// In some runs, its folder is a link to `deep`.
pub(super) const MIRRORED: Name = "mirror/plain";
/// In some runs, each first name reaches the second one's file.
pub(super) const ALIASES: [(Name, Name); 5] = [
    ("current", PLAIN),
    ("latest", WITH_IDS),
    ("today", "notes"),
    ("readme.md", FILE),
    (MIRRORED, "deep/plain"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Document,
    Log,
    File,
}

impl Kind {
    pub fn of(name: &str) -> Kind {
        match (LOGS.contains(&name), FILES.contains(&name)) {
            (true, _) => Kind::Log,
            (_, true) => Kind::File,
            _ => Kind::Document,
        }
    }
}

/// Every name but the secret's. An alias comes after its target.
pub(super) fn all() -> impl Iterator<Item = Name> {
    DOCUMENTS.into_iter().chain(LOGS).chain(FILES)
}

/// The name that an alias reaches while it is a link. Any other name reaches itself.
pub(super) fn target_of(name: Name) -> Name {
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, target)| target)
}

pub(super) fn path_of(name: &str) -> String {
    match Kind::of(name) {
        _ if name == SECRET => "/home/etc/config/auth.json".into(),
        Kind::Document => format!("{DATA}/{name}.json"),
        Kind::Log => format!("{DATA}/{name}.jsonl"),
        Kind::File => format!("{DATA}/{name}"),
    }
}
