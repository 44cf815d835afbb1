//! `cargo xtask mixed`: the released binary and today's write one store at once, and are killed.

mod newer_format;
mod store;
mod writes;

use std::thread;

use fastrand::Rng;

use super::release;
use crate::Outcome;
use crate::run::Run;
use store::Store;
use writes::Attempt;

const USAGE: &str = "usage: cargo xtask mixed [ROUNDS]";
const WRITERS: u64 = 4;
const ATTEMPTS_A_WRITER: u64 = 25;
const ROUNDS_A_STORE: u64 = 4;

pub fn run(arguments: &[&str]) -> Outcome {
    let rounds: u64 = match arguments {
        [] => 20,
        [count] => count.parse().or(Err(USAGE))?,
        _ => return Err(USAGE.into()),
    };
    let binaries = [release::build_binary()?, super::build_binary(&Run::new()?)?];
    let (mut acknowledged, mut kills, mut seals) = ([0; 2], [0; 2], 0);
    for (nth, first) in (0..rounds).step_by(ROUNDS_A_STORE as usize).enumerate() {
        let store = Store::create(&binaries[nth % 2])?;
        let mut attempts = Vec::new();
        for round in first..rounds.min(first + ROUNDS_A_STORE) {
            let next = write_together(&store, &binaries, &attempts)?;
            attempts.extend(next);
            // The first reader finishes what the killed writers left, so the two take turns.
            for reader in [round, round + 1].map(|turn| &binaries[turn as usize % 2]) {
                writes::check(&store, reader, &attempts)
                    .map_err(|error| format!("{} finds: {error}", reader.display()))?;
            }
        }
        for attempt in &attempts {
            acknowledged[attempt.number as usize % 2] += attempt.acknowledged;
            kills[attempt.number as usize % 2] += u64::from(attempt.was_killed);
        }
        seals +=
            store.files()?.keys().filter(|it| it.to_string_lossy().starts_with("events.0")).count();
    }
    for (nth, name) in [release::VERSION, "today's"].into_iter().enumerate() {
        println!("{name}: {} acknowledged writes, {} kills", acknowledged[nth], kills[nth]);
    }
    if acknowledged.contains(&0) || kills.contains(&0) || seals == 0 {
        return Err("too few rounds: each binary must write and be killed, and a log sealed".into());
    }
    println!("{seals} segments sealed; nothing lost, torn or doubled");
    newer_format::check(&binaries[0], &binaries[1])
}

/// An attempt with an even number runs the first binary, and one with an odd number the second.
fn write_together(
    store: &Store,
    binaries: &[std::path::PathBuf; 2],
    earlier: &[Attempt],
) -> Outcome<Vec<Attempt>> {
    let write = |writer: u64| -> Outcome<Vec<Attempt>> {
        let (binary, mut random) = (&binaries[writer as usize % 2], Rng::new());
        let numbers =
            (0..ATTEMPTS_A_WRITER).map(|nth| earlier.len() as u64 + nth * WRITERS + writer);
        numbers.map(|number| Attempt::make(store, binary, number, earlier, &mut random)).collect()
    };
    thread::scope(|scope| {
        let writers: Vec<_> = (0..WRITERS).map(|it| scope.spawn(move || write(it))).collect();
        let mut attempts = Vec::new();
        for writer in writers {
            attempts.extend(writer.join().or(Err("a writer panicked"))??);
        }
        Ok(attempts)
    })
}
