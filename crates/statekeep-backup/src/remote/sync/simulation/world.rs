//! The steps of one history, the faults that strike its syncs, and how it comes to rest.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;
use statekeep::simulation::{self as disk, Process};
use statekeep::{Code, ConflictKind, Maintenance, Result, Side};

use super::ledger::{Files, Ledger, placed_in, unpacked, words_in};
use super::site::{LOCAL, OUTSIDE, PARTLY_LOCAL, Site};
use crate::remote::format::{Name, number_of};
use crate::remote::simulation::bucket::{Bucket, Client, Fault, NEXT_SWAP, Work};
use crate::remote::simulation::read_point;
use crate::remote::sync::{Manner, Synced, Syncer};
use crate::remote::{Access, Prune, Remote, Sizes};
use crate::storage::Objects;

const STEPS: usize = 36;
/// The machines must agree after each has synced so often, with no writes and no faults.
const ROUNDS_TO_AGREE: usize = 3;

pub struct World {
    sites: [Site; 3],
    bucket: Arc<Bucket>,
    sizes: Sizes,
    is_traced: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    random: Rng,
    ledger: Ledger,
    /// Those that go on from one sync to the next, as a watcher's does.
    syncers: BTreeMap<usize, (Actor, Syncer)>,
    late: Vec<Work>,
    /// The sites whose syncs or prunes are under way, outermost first.
    inside: Vec<usize>,
    offline: Option<usize>,
    counts: BTreeMap<&'static str, u64>,
}

/// A process that uses the remote.
#[derive(Clone)]
struct Actor {
    site: usize,
    process: Process,
    client: Arc<Client>,
    remote: Remote,
}

impl World {
    /// Gives how often each case was reached.
    pub fn run(seed: u64, is_traced: bool) -> BTreeMap<&'static str, u64> {
        let world = World::new(seed, is_traced);
        (0..STEPS).for_each(|_| world.step());
        world.come_to_rest();
        std::mem::take(&mut world.state().counts)
    }

    /// Stops a sync that has much to merge at one of its disk operations. False if it has fewer.
    pub fn crash_at(operation: u64) -> bool {
        let world = World::new(4, false);
        for sites in [&[0][..], &[1, 0]] {
            for site in sites {
                (0..14).for_each(|_| world.write(*site));
            }
            world.erase(0);
            world.sync(0, |_| {}).unwrap();
            if sites.len() == 1 {
                world.sync(1, |_| {}).unwrap();
            }
        }
        world.state().syncers.clear();
        let _ = world.sync(1, |actor| {
            actor.process.fail_at(
                operation,
                disk::Fault::Interruption(world.stop(actor, operation.is_multiple_of(2))),
            )
        });
        let was_struck =
            ["a kill", "a power cut"].iter().any(|it| world.state().counts.contains_key(it));
        (0..3).for_each(|site| world.write(site));
        world.come_to_rest();
        was_struck
    }

    fn new(seed: u64, is_traced: bool) -> Arc<World> {
        let mut random = Rng::with_seed(seed);
        let (block, fan) = (*random.choice(&[100, 4096]).unwrap(), random.u64(2..4));
        let (pack, inline) = (block * random.usize(2..20), block * random.usize(..4));
        let sizes = Sizes { block, pack, inline, fan, whole: fan.pow(random.u32(2..4)) };
        let sites = [(); 3].map(|()| Site::new(random.u64(..)));
        let state = Mutex::new(State { random, ..State::default() });
        let world = Arc::new(World { sites, bucket: Arc::default(), sizes, is_traced, state });
        for site in 0..3 {
            world.sites[site].store().unwrap();
            world.actor(site).remote.add_two_way().unwrap();
        }
        world
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn random(&self) -> Rng {
        self.state().random.fork()
    }

    fn count(&self, case: &'static str) {
        self.trace(|| case.to_owned());
        *self.state().counts.entry(case).or_default() += 1;
    }

    fn trace(&self, what: impl FnOnce() -> String) {
        if self.is_traced {
            let indent = "  ".repeat(self.state().inside.len());
            println!("{indent}{}", what());
        }
    }

    fn trace_files(&self, site: usize, before: &Files) {
        let Some(after) = self.is_traced.then(|| self.sites[site].files().ok()).flatten() else {
            return;
        };
        for name in before.keys().filter(|name| !after.contains_key(*name)) {
            self.trace(|| format!("  {site} lost {name}"));
        }
        for (name, bytes) in after.iter().filter(|(name, bytes)| before.get(*name) != Some(bytes)) {
            self.trace(|| {
                format!(
                    "  {site} has {name}: {:.600}",
                    unpacked(name, bytes).escape_ascii().to_string()
                )
            });
        }
    }

    fn actor(&self, site: usize) -> Actor {
        let process = self.sites[site].machine.process();
        let client = Arc::new(Client::new(self.bucket.clone(), process.clone(), Arc::new(|| {})));
        let remote = Remote::at(&Site::app_on(&process), "/remote").unwrap();
        let (access, sizes) = (Access::Unencrypted, self.sizes);
        let remote = Remote { access, sizes, simulated: Some(client.clone()), ..remote };
        Actor { site, process, client, remote }
    }

    fn step(self: &Arc<World>) {
        let mut random = self.random();
        let site = random.usize(..3);
        let is_online = self.state().offline != Some(site);
        match random.u8(..40) {
            0..14 if is_online => drop(self.sync(site, |actor| self.set_faults(actor))),
            14 | 15 if is_online => self.prune(site),
            16 => self.land_late_writes(),
            17 => self.state().offline = random.bool().then_some(site),
            18 => {
                let days = *random.choice(&[1, 8, 400]).unwrap();
                self.sites[site].machine.advance(Duration::from_hours(24 * days));
                self.count("a clock that jumps");
            }
            19 => self.erase(site),
            20..24 => self.resolve(site),
            _ => (0..random.u8(1..4)).for_each(|_| self.write(site)),
        }
    }

    /// Has `work` change a site's files, and books what it did.
    fn change(&self, site: usize, work: impl FnOnce(&Files, &mut Rng) -> Result<&'static str>) {
        let (Ok(before), mut random) = (self.sites[site].files(), self.random()) else { return };
        let outcome = work(&before, &mut random);
        match &outcome {
            Ok(case) => self.count(case),
            Err(error) => self.trace(|| format!("refused: {error}")),
        }
        let after = self.sites[site].files().unwrap();
        self.state().ledger.note(&before, &after);
        if outcome.is_ok_and(|case| case == OUTSIDE) {
            self.state().ledger.note_outside(site, &before, &after);
        }
        self.trace_files(site, &before);
        if before != after && self.state().inside.contains(&site) {
            self.count("a write during a sync");
        }
        // Most files are then older than a tick of their clock, and some are not.
        let pause = Duration::from_millis(*random.choice(&[0, 30, 30]).unwrap());
        self.sites[site].machine.advance(pause);
    }

    fn write(&self, site: usize) {
        self.change(site, |files, random| self.sites[site].write(files, random));
    }

    fn erase(&self, site: usize) {
        self.change(site, |files, random| {
            // No erasure changes a binary file.
            let texts =
                placed_in(files).into_iter().filter(|it| it.0.starts_with('t') && it.1 != "image");
            let Some((text, _)) = random.choice(Vec::from_iter(texts)) else {
                return Ok("nothing");
            };
            self.trace(|| format!("{site} erases {text}"));
            if let Err(error) = self.sites[site].store()?.erase(&text, &Maintenance::new()) {
                // The step that this one interrupts may hold a lock, and cannot let go of it.
                let is_inside = self.state().inside.contains(&site);
                assert!(is_inside && error.code() == Code::LockTimeout, "{error:?}");
                assert_eq!(&self.sites[site].files().unwrap(), files, "it was refused midway");
                return Err(error);
            }
            self.state().ledger.erased.insert(text);
            Ok("an erase")
        });
    }

    fn resolve(&self, site: usize) {
        self.change(site, |_, random| {
            let store = self.sites[site].store()?;
            let Some(conflict) = random.choice(store.conflicts()?) else { return Ok("nothing") };
            let side = random.choice([Side::Mine, Side::Mine, Side::Theirs]).unwrap();
            self.trace(|| format!("{site} resolves for {side:?}: {conflict:?}"));
            let copy = self.sites[site].copy_in(&conflict);
            store.resolve_conflict(&conflict.id, side)?;
            self.state().ledger.note_conflict(&conflict, &copy);
            Ok("a resolved conflict")
        });
    }

    fn land_late_writes(&self) {
        let mut late = std::mem::take(&mut self.state().late);
        self.random().shuffle(&mut late);
        late.into_iter().for_each(|write| write());
    }

    fn stop(self: &Arc<World>, actor: &Actor, cuts_power: bool) -> Work {
        let (world, process, site) = (self.clone(), actor.process.clone(), actor.site);
        Box::new(move || {
            if cuts_power {
                world.sites[site].machine.cut_power();
                let published = world.published();
                world.state().ledger.note_power_cut(site, &published);
            } else {
                process.kill()
            }
            world.count(if cuts_power { "a power cut" } else { "a kill" });
        })
    }

    fn set_faults(self: &Arc<World>, actor: &Actor) {
        let (mut random, depth) = (self.random(), self.state().inside.len());
        for _ in 0..random.choice([0, 0, 1, 1, 2, 4]).unwrap() {
            let world = self.clone();
            let (nested, stop) = (Box::new(move || world.step()), self.stop(actor, random.bool()));
            let operations = random.choice([150, 400, 1000]).unwrap();
            let at_disk = |fault| actor.process.fail_at(self.random().u64(..operations), fault);
            let request =
                if random.bool() { NEXT_SWAP } else { actor.client.requests() + random.u64(..6) };
            let at_request = |fault| _ = actor.client.fail_at(request, fault);
            let world = self.clone();
            match random.u8(if depth < 3 { 0 } else { 9 }..20) {
                0..5 => at_disk(disk::Fault::Interruption(nested)),
                5..8 => at_request(Fault::Before(nested)),
                8 => at_request(Fault::After(nested)),
                9..13 => at_disk(disk::Fault::Interruption(stop)),
                13 => at_request(Fault::After(stop)),
                14 => at_disk(disk::Fault::Error(ErrorKind::Other)),
                15 => at_request(Fault::Failed),
                16 => at_request(Fault::LostReply),
                17 => at_request(Fault::Retried),
                _ => at_request(Fault::Late(Box::new(move |write| {
                    world.count("a write that lands late");
                    world.state().late.push(write);
                }))),
            }
        }
    }

    /// Runs `work` as a step of this actor, under the faults that `strike` sets.
    fn within<T: std::fmt::Debug>(
        &self,
        actor: &Actor,
        strike: impl FnOnce(&Actor),
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.state().inside.push(actor.site);
        strike(actor);
        let outcome = work();
        actor.process.clear_faults();
        actor.client.clear_faults();
        actor.client.take_struck().into_iter().for_each(|case| self.count(case));
        self.trace(|| format!("{outcome:?}"));
        self.state().inside.pop();
        match &outcome {
            Err(error) if error.code() == Code::Damaged => panic!("{error:?}"),
            Err(error)
                if error.code() == Code::Io
                    && error.path().is_some()
                    && !actor.process.is_dead() =>
            {
                self.count("a disk error")
            }
            _ => {}
        }
        outcome
    }

    fn sync(self: &Arc<World>, site: usize, strike: impl FnOnce(&Actor)) -> Result<Synced> {
        let kept = self.state().syncers.remove(&site).filter(|(it, _)| !it.process.is_dead());
        let mut random = self.random();
        let (actor, mut syncer) = match kept.filter(|_| random.u8(..4) > 0) {
            Some(kept) => kept,
            None => {
                let actor = self.actor(site);
                let syncer = Syncer::new(&actor.remote)?;
                (actor, syncer)
            }
        };
        let last = syncer.store.link()?.and_then(|link| link.point);
        let points = self.bucket.list("points")?.into_iter();
        let mut numbers =
            points.filter_map(|it| Some(Name::parse(&format!("points/{}", it.name))?.number));
        if last.is_some() && !numbers.any(|number| number == number_of(last.as_deref())) {
            self.count("a sync after its last point was pruned");
        }
        if self.state().inside.iter().any(|other| *other != site) {
            self.count("a sync during a sync");
        }
        self.trace(|| format!("{site} syncs"));
        let before =
            self.is_traced.then(|| self.sites[site].files_where(|it| !it.starts_with('.')));
        let unsynced = self.state().ledger.unsynced[site].clone();
        let synced = self.within(&actor, strike, || syncer.sync(Manner::Usual, random.bool()));
        if synced.as_ref().is_ok_and(|synced| synced.skipped.is_empty()) {
            self.state().ledger.unsynced[site].retain(|placed| !unsynced.contains(placed));
        }
        // A look would finish a commit that the sync has left, which must be up to the next step.
        before.filter(|_| synced.is_ok()).inspect(|before| self.trace_files(site, before));
        let _other = self.state().syncers.insert(site, (actor, syncer));
        synced
    }

    fn prune(self: &Arc<World>, site: usize) {
        let (actor, none) = (self.actor(site), Duration::ZERO);
        let options = Prune::new().keep_all(none).keep_hourly(none).keep_daily(none);
        let options = options.all_but_newest(self.random().bool());
        self.trace(|| format!("{site} prunes: {options:?}"));
        let _ = self.within(&actor, |actor| self.set_faults(actor), || actor.remote.prune(options));
    }

    /// The files of the newest point.
    fn published(&self) -> Files {
        let repository = self.actor(0).remote.open().unwrap().repository;
        let newest = repository.head().unwrap().head.point;
        newest.map(|point| read_point(&repository, point).unwrap()).unwrap_or_default()
    }

    fn come_to_rest(self: &Arc<World>) {
        self.land_late_writes();
        let round = || Vec::from_iter((0..3).map(|site| self.sync(site, |_| {}).unwrap()));
        let is_idle = |it: &Synced| it.sent + it.received == 0 && it.skipped.is_empty();
        let is_quiet = (0..=ROUNDS_TO_AGREE).any(|_| round().iter().all(is_idle));
        // The syncers' clients hold the world, which holds them.
        let _syncers = std::mem::take(&mut self.state().syncers);
        assert!(is_quiet, "the machines go on syncing");

        self.actor(0).remote.verify().unwrap();
        let published = self.published();
        for site in &self.sites {
            self.check_site(site, published.clone());
        }
        assert!(
            placed_in(&published).iter().all(|it| !it.0.starts_with('l')),
            "a local value was sent"
        );
        self.state().ledger.check(&published);
    }

    fn check_site(&self, site: &Site, mut published: Files) {
        let (store, mut files) = (site.store().unwrap(), site.files().unwrap());
        files.retain(|name, _| !name.starts_with(LOCAL));
        let shared_part = |files: &mut Files| {
            let mut value: Value = serde_json::from_slice(&files.remove(PARTLY_LOCAL)?).unwrap();
            value.as_object_mut()?.remove("place");
            Some(value)
        };
        assert_eq!(shared_part(&mut files), shared_part(&mut published));
        let differing =
            files.keys().chain(published.keys()).find(|it| files.get(*it) != published.get(*it));
        assert_eq!(differing, None, "the machines differ");
        assert_eq!(store.verify().unwrap().problems, []);
        for conflict in store.conflicts().unwrap() {
            self.trace(|| format!("{conflict:?}"));
            self.state().ledger.note_conflict(&conflict, &site.copy_in(&conflict));
            self.count(match conflict.kind {
                ConflictKind::Value => "a conflict of values",
                ConflictKind::Record => "a conflict of records",
                _ => "a conflict of files",
            });
        }
        let erased = self.state().ledger.erased.clone();
        for (name, bytes) in site.files_where(|_| !erased.is_empty()) {
            let found = words_in(&unpacked(&name, &bytes)).find(|word| erased.contains(word));
            assert_eq!(found, None, "{name} has an erased text");
        }
    }
}
