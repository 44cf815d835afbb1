//! Advances a document and a log in one transaction.
//!
//! Kill it, start it again, or run four at once: the tick and the events always agree.
//! The argument is the number of ticks. `STATEKEEP_WORLD_DATA_DIR` moves the files.

use serde::{Deserialize, Serialize};
use statekeep::{App, Query};

#[derive(Default, Serialize, Deserialize)]
struct World {
    tick: u64,
}

#[derive(Serialize)]
struct Event {
    kind: &'static str,
    tick: u64,
}

fn main() -> statekeep::Result<()> {
    let ticks = std::env::args().nth(1).and_then(|ticks| ticks.parse().ok()).unwrap_or(1000u64);
    let store = App::new("statekeep-world")?.open()?;
    let world = store.document::<World>("world")?.with_defaults(&World::default())?;
    let events = store.log::<Event>("events")?;

    for _ in 0..ticks {
        store.transaction(|tx| {
            let tick = tx.update(&world, |world| {
                world.tick += 1;
                world.tick
            })?;
            tx.append(&events, &Event { kind: "tick", tick })
        })?;
    }

    let (tick, count) =
        store.snapshot(|_| Ok((world.get()?.tick, events.count(&Query::new())?)))?;
    println!("tick {tick}, {count} events, in {}", store.dir().display());
    Ok(())
}
