//! The machines that a run may find itself on.

use super::SMALL;
use super::content::Content;
use super::names::{ALIASES, DATA, LINKED, MIRRORED, MOUNTED, OUTSIDE, SECRET, WITH_IDS, path_of};
use super::world::World;
use crate::testing::disk::{Machine, System};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Setting {
    pub lacks_exchange: bool,
    pub system: System,
    /// The aliases are links, and a document and a folder link out of the store.
    pub is_linked: bool,
    /// The log with segments links out of the store.
    pub has_linked_log: bool,
    /// Two documents are mount points, and so is the folder that links lead out to.
    pub is_mounted: bool,
    pub is_crowded: bool,
    pub ignores_case: bool,
}

impl Setting {
    /// Gives the machine, and what its store holds before it is first opened.
    pub fn set_up(self, seed: u64) -> (Machine, World) {
        let (machine, mut world) = (Machine::new(seed), World::empty());
        machine.set_sizes(SMALL);
        // No real disk is wholly empty, and one that was could not show whether it ignores case.
        machine.make_folder("/etc");
        if self.lacks_exchange {
            machine.remove_exchange();
        }
        machine.behave_as(self.system);
        if self.is_crowded {
            machine.crowd();
        }
        if self.ignores_case {
            machine.ignore_case();
        }
        let mut link = |name, target: &str| {
            machine.make_folder(OUTSIDE);
            machine.symlink(path_of(name), target);
            world.links.insert(name);
        };
        if self.has_linked_log {
            link(WITH_IDS, "../../dotfiles/stream.jsonl");
        }
        if self.is_linked {
            link(LINKED, "../../dotfiles/linked.json");
            for (alias, target) in ALIASES.into_iter().filter(|(alias, _)| *alias != MIRRORED) {
                link(alias, &path_of(target)[DATA.len() + 1..]);
            }
            for (folder, target) in
                [("mirror", DATA.to_owned() + "/deep"), ("chats", OUTSIDE.to_owned() + "/chats")]
            {
                machine.make_folder(&target);
                machine.symlink(format!("{DATA}/{folder}"), target);
            }
            world.links.insert(MIRRORED);
        }
        if self.is_mounted {
            machine.make_folder(OUTSIDE);
            machine.bind_mount(OUTSIDE);
            for name in [MOUNTED, SECRET] {
                machine.write(path_of(name), "{}");
                machine.bind_mount(path_of(name));
                world.contents.insert(name, Content::Document(Default::default()));
            }
        }
        (machine, world)
    }
}
