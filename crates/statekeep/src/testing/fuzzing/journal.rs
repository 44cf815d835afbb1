use crate::format::journal::{decode, encode};
use crate::testing::simulation::vandal::{Ending, Scene};

/// Spoils the journal or another file under `.statekeep`, or adds a record with a sound checksum.
///
/// The first byte chooses how the store's last run ended, and the second what is done to it.
pub fn journal(input: &[u8]) {
    thread_local! {
        static SCENES: [Scene; 3] =
            [Ending::Closed, Ending::Killed, Ending::PowerCut].map(Scene::new);
    }
    let [ending, choice, rest @ ..] = input else { return };
    SCENES.with(|scenes| {
        let scene = &scenes[usize::from(*ending) % scenes.len()];
        let mut files = scene.files();
        match choice {
            0..64 => return add_record(scene, rest),
            64..128 => files.retain(|path| path.ends_with("journal")),
            _ => {}
        }
        scene.check_with(&files[usize::from(*choice) % files.len()], |bytes| spoil(bytes, rest));
    });
}

fn add_record(scene: &Scene, body: &[u8]) {
    let Some(operations) = decode(body) else {
        // These all meet the same refusal, so a few will do.
        return if body.len() < 4 {
            scene.recover_with_record(body)
        };
    };
    let mut again = Vec::new();
    encode(&operations, &mut again);
    assert_eq!(decode(&again).unwrap(), operations);
    scene.recover_with_record(body);
}

/// Each four bytes of `changes` are a kind, a place and a value.
pub(super) fn spoil(bytes: &mut Vec<u8>, changes: &[u8]) {
    for &[kind, low, high, value] in changes.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([low, high])) % (bytes.len() + 1);
        let (len, end) = (bytes.len(), bytes.len().min(at + usize::from(value) * 4));
        match kind % 6 {
            0 => bytes[at..].iter_mut().take(1).for_each(|byte| *byte ^= value),
            1 => bytes[at..end].fill(0),
            2 => bytes.truncate(at),
            3 => bytes.insert(at, value),
            4 => bytes.copy_within(at..end, (at + 512).min(len - (end - at))),
            _ => drop(bytes.splice(at.., changes.iter().copied())),
        }
    }
}
