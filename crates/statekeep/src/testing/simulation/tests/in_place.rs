//! Documents that are bind-mounted, and so are written in place.

use serde_json::{Value, json};

use crate::platform::disk::SyncSite;
use crate::testing::disk::{Aim, Fault};
use crate::testing::simulation::content::Serial;
use crate::testing::simulation::names::MOUNTED;
use crate::testing::simulation::person::Meddling;
use crate::testing::simulation::process::Process;
use crate::testing::simulation::{Intruder, NEVER, Setting, Simulation};

#[test]
fn a_save_at_any_instant_of_a_write_in_place_leaves_a_whole_document() {
    for operation in 0..200 {
        let setting = Setting { is_mounted: true, ..Setting::default() };
        let mut simulation = Simulation::lived_in(operation, setting);
        let action = simulation.draft(&[MOUNTED], &[]);
        let save =
            Meddling::Edit { name: MOUNTED, value: Serial(1002), in_place: true, synced: true };
        simulation.step(0, &action, Vec::new(), Some((operation, Intruder::Person(save))));
        simulation.check(Some(1));
    }
}

#[test]
fn a_second_write_before_the_first_is_synced_does_not_pass_for_an_edit() {
    let [old, new] = ["a", "b"].map(|letter| json!({"text": letter.repeat(2000)}));
    for seed in 0..32 {
        let setting = Setting { is_mounted: true, ..Setting::default() };
        let machine = Simulation::new(seed, setting).machine;
        let [first, second] = [(); 2].map(|()| Process::start(&machine));
        let documents = [&first, &second].map(|it| it.store().unwrap().document(MOUNTED).unwrap());
        documents[0].put(&old).unwrap();
        // The second process writes the file again, as it finishes the first one's commit.
        for (nth, process, fault) in [(0, &first, Fault::Kill), (1, &second, Fault::PowerCut)] {
            process.disk.fail_at(NEVER, fault);
            process.disk.aim_at(Aim::Sync(SyncSite::Checkpointed));
            let _ = documents[nth].put(&new);
            assert!(process.disk.is_dead());
        }
        let reader = Process::start(&machine);
        let found = reader.store().unwrap().document::<Value>(MOUNTED).unwrap().get();
        assert_eq!(found.unwrap(), new, "seed {seed}");
    }
}
