//! Flipped bits and garbage in each file under `.statekeep`.

use fastrand::Rng;

use crate::testing::simulation::vandal::{self, Ending};

fn spoil(bytes: &mut Vec<u8>, how: u64, random: &mut Rng) {
    // Prewritten space is no use to spoil.
    let used = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let places: Vec<_> = (0..used).filter(|at| bytes[*at] != 0).collect();
    match (how, random.choice(places)) {
        (0..3, Some(at)) => bytes[at] ^= 1 << random.u8(..8),
        (3, Some(at)) => bytes.truncate(at),
        (4, Some(at)) => bytes[at..used.min(at + 512)].fill(0),
        _ => *bytes = (0..random.usize(..2000)).map(|_| random.u8(..)).collect(),
    }
}

fn spoil_each_file(ending: Ending) {
    let mut random = Rng::with_seed(1);
    let scene = vandal::Scene::new(ending);
    assert!(scene.files().len() > 15);
    for path in scene.files() {
        for how in 0..if path.ends_with("journal") { 60 } else { 6 } {
            println!("{path:?}, {how}");
            scene.check_with(&path, |bytes| spoil(bytes, how % 6, &mut random));
        }
    }
}

#[test]
fn in_a_closed_store() {
    spoil_each_file(Ending::Closed);
}

#[test]
fn after_a_kill() {
    spoil_each_file(Ending::Killed);
}

#[test]
fn after_a_power_cut() {
    spoil_each_file(Ending::PowerCut);
}
