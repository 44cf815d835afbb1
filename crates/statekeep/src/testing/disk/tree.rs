//! Names and the nodes that they lead to. A change of names is durable once its directory is synced.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pages::{Luck, Pages};
use crate::platform::disk::{Kind, Signature, Stat};

const ROOT: NodeId = 0;
const MAX_LINK_HOPS: usize = 40;

pub(super) type NodeId = usize;

/// A name in a directory.
pub(super) type Slot = (NodeId, OsString);

/// Changes of names that land together or not at all.
type Step = Vec<(Slot, Option<NodeId>)>;

#[derive(Clone)]
pub(super) struct Node {
    pub kind: Kind,
    pub pages: Pages,
    pub target: PathBuf,
    pub entries: BTreeMap<OsString, NodeId>,
    durable_entries: BTreeMap<OsString, NodeId>,
    pub mode: u32,
    pub owner: (u32, u32),
    /// When it was last modified, and last changed in any way.
    pub stamps_ns: (i64, i64),
    pub durable_stamps_ns: (i64, i64),
    pub is_mount_point: bool,
    inode: u64,
    name_number: u64,
    /// Names and open handles. At zero the inode number is reused at once, as on ext4.
    users: usize,
}

#[derive(Clone, Default)]
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// Any spelling finds a name, which keeps the one that it was made with.
    pub ignores_case: bool,
    /// A file's inode number is that of its name, whichever file had the name before.
    pub numbers_by_name: bool,
    unsynced: Vec<Step>,
    free_inodes: BTreeSet<u64>,
}

/// Where a path leads.
pub(super) struct Lookup {
    /// In the stored spelling, if there is one.
    pub slot: Slot,
    pub node: Option<NodeId>,
    /// The slots on the way as the path spells them, `slot` last.
    trail: Vec<Slot>,
}

impl Lookup {
    pub fn existing(&self) -> io::Result<NodeId> {
        self.node.ok_or_else(|| ErrorKind::NotFound.into())
    }

    pub fn real_path(&self) -> PathBuf {
        Path::new("/").join(self.trail.iter().map(|(_, name)| name).collect::<PathBuf>())
    }
}

impl Tree {
    pub fn new(now_ns: i64) -> Tree {
        let mut tree = Tree::default();
        let root = tree.add(Kind::Directory, now_ns);
        tree.hold(root);
        tree
    }

    /// Makes a node without a name.
    pub fn add(&mut self, kind: Kind, now_ns: i64) -> NodeId {
        let id = self.nodes.len();
        self.nodes.push(Node {
            kind,
            pages: Pages::default(),
            target: PathBuf::new(),
            entries: BTreeMap::new(),
            durable_entries: BTreeMap::new(),
            mode: if kind == Kind::Directory { 0o700 } else { 0o600 },
            owner: (1000, 1000),
            stamps_ns: (now_ns, now_ns),
            durable_stamps_ns: (now_ns, now_ns),
            is_mount_point: false,
            inode: self.free_inodes.pop_first().unwrap_or(id as u64 + 1),
            name_number: 0,
            users: 0,
        });
        id
    }

    pub fn hold(&mut self, id: NodeId) {
        self.nodes[id].users += 1;
    }

    pub fn release(&mut self, id: NodeId) {
        self.nodes[id].users -= 1;
        if self.nodes[id].users == 0 {
            self.free_inodes.insert(self.nodes[id].inode);
        }
    }

    pub fn stat(&self, id: NodeId) -> Stat {
        let node = &self.nodes[id];
        let (modified_ns, changed_ns) = node.stamps_ns;
        let len = node.pages.cached.len() as u64;
        let inode = if self.numbers_by_name { node.name_number } else { node.inode };
        Stat {
            kind: node.kind,
            signature: Signature { inode, len, modified_ns, changed_ns },
            device: 1 + u64::from(node.is_mount_point),
            mode: node.mode,
            user: node.owner.0,
            group: node.owner.1,
            links: 1,
        }
    }

    /// Follows every symlink.
    pub fn resolve(&self, path: &Path) -> io::Result<Lookup> {
        self.walk(path, true, MAX_LINK_HOPS)
    }

    /// Follows every symlink but one in the last place.
    pub fn find(&self, path: &Path) -> io::Result<Lookup> {
        self.walk(path, false, MAX_LINK_HOPS)
    }

    fn walk(&self, path: &Path, follow_last: bool, hops_left: usize) -> io::Result<Lookup> {
        let mut found = Lookup { slot: (ROOT, OsString::new()), node: Some(ROOT), trail: vec![] };
        let mut rest = path.components();
        while let Some(component) = rest.next() {
            let directory = found.existing()?;
            if self.nodes[directory].kind != Kind::Directory {
                return Err(ErrorKind::NotADirectory.into());
            }
            match component {
                Component::Normal(name) => {
                    found.node = self.entry(directory, name).map(|(_, id)| *id);
                    found.trail.push((directory, name.to_owned()));
                }
                Component::ParentDir => found.node = Some(found.trail.pop().map_or(ROOT, |s| s.0)),
                _ => continue,
            }
            let link = found.node.map(|id| &self.nodes[id]).filter(|n| n.kind == Kind::Symlink);
            if let Some(link) = link.filter(|_| follow_last || rest.clone().next().is_some()) {
                let hops_left = hops_left.checked_sub(1).ok_or(ErrorKind::InvalidInput)?;
                found.trail.pop();
                let next = found.real_path().join(&link.target).join(rest);
                return self.walk(&next, follow_last, hops_left);
            }
        }
        if let Some((directory, name)) = found.trail.last() {
            let stored = self.entry(*directory, name).map_or(name, |(stored, _)| stored);
            found.slot = (*directory, stored.clone());
        }
        Ok(found)
    }

    fn entry(&self, directory: NodeId, name: &OsStr) -> Option<(&OsString, &NodeId)> {
        let entries = &self.nodes[directory].entries;
        match self.ignores_case {
            true => entries.iter().find(|(stored, _)| stored.eq_ignore_ascii_case(name)),
            false => entries.get_key_value(name),
        }
    }

    /// The innermost mount point on the way.
    pub fn mount_of(&self, found: &Lookup) -> NodeId {
        let way = found.trail.iter().map(|(directory, _)| *directory).chain(found.node);
        way.rev().find(|id| self.nodes[*id].is_mount_point).unwrap_or(ROOT)
    }

    pub fn change_names(&mut self, step: Step, now_ns: i64) {
        for id in step.iter().filter_map(|(_, node)| *node) {
            self.hold(id);
            self.nodes[id].stamps_ns.1 = now_ns;
        }
        for ((directory, name), node) in &step {
            self.number(*directory, name, *node);
            self.nodes[*directory].stamps_ns = (now_ns, now_ns);
            if let Some(displaced) = set_entry(&mut self.nodes[*directory].entries, name, *node) {
                self.release(displaced);
            }
        }
        self.unsynced.push(step);
    }

    fn number(&mut self, directory: NodeId, name: &OsStr, node: Option<NodeId>) {
        if let Some(id) = node.filter(|_| self.numbers_by_name) {
            let name = if self.ignores_case { name.to_ascii_lowercase() } else { name.to_owned() };
            self.nodes[id].name_number =
                xxh3_64_with_seed(name.as_encoded_bytes(), directory as u64);
        }
    }

    pub fn sync_directory(&mut self, id: NodeId) {
        self.unsynced = self.land(|step| step.iter().any(|((directory, _), _)| *directory == id));
    }

    /// Makes the chosen steps durable, with the earlier steps on the same names. Gives the rest.
    fn land(&mut self, mut chosen: impl FnMut(&Step) -> bool) -> Vec<Step> {
        let (mut landing, mut rest) = (Vec::<Step>::new(), Vec::new());
        let (mut needed, ignores_case) = (BTreeSet::new(), self.ignores_case);
        let key = |(directory, name): &Slot| {
            (*directory, if ignores_case { name.to_ascii_lowercase() } else { name.clone() })
        };
        for step in std::mem::take(&mut self.unsynced).into_iter().rev() {
            if chosen(&step) || step.iter().any(|(slot, _)| needed.contains(&key(slot))) {
                needed.extend(step.iter().map(|(slot, _)| key(slot)));
                landing.push(step);
            } else {
                rest.push(step);
            }
        }
        for ((directory, name), node) in landing.into_iter().rev().flatten() {
            set_entry(&mut self.nodes[directory].durable_entries, &name, node);
        }
        rest.reverse();
        rest
    }

    /// With no `luck` given, the names, and each file's data and length, draw their own.
    pub fn cut_power(&mut self, luck: Option<Luck>, random: &mut Rng) {
        let draw = |random: &mut Rng| luck.unwrap_or_else(|| Luck::any(random));
        let names = draw(random);
        self.land(|_| names.landed(1, random) == 1);
        self.nodes.iter_mut().for_each(|node| node.users = 0);
        self.free_inodes.clear();
        let mut inodes = BTreeSet::new();
        let mut reached = vec![ROOT];
        while let Some(id) = reached.pop() {
            let node = &mut self.nodes[id];
            node.users += 1;
            if node.users > 1 {
                continue;
            }
            // A removal was lost, but the file that took over its inode number was not.
            while !inodes.insert(node.inode) {
                node.inode += 1 << 32;
            }
            node.pages.cut_power(draw(random), draw(random), random);
            if draw(random).landed(1, random) == 1 {
                node.durable_stamps_ns = node.stamps_ns;
            }
            node.stamps_ns = node.durable_stamps_ns;
            node.entries.clone_from(&node.durable_entries);
            for (name, entry) in node.entries.clone() {
                self.number(id, &name, Some(entry));
                reached.push(entry);
            }
        }
        for node in self.nodes.iter_mut().filter(|node| node.users == 0) {
            node.pages = Pages::default();
        }
    }
}

fn set_entry(
    entries: &mut BTreeMap<OsString, NodeId>,
    name: &OsString,
    node: Option<NodeId>,
) -> Option<NodeId> {
    match node {
        Some(id) => entries.insert(name.clone(), id),
        None => entries.remove(name),
    }
}
