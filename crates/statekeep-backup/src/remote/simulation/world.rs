//! The steps of one run, and the faults that strike them.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use age::secrecy::ExposeSecret;
use fastrand::Rng;
use statekeep::simulation::{self as disk, Process};
use statekeep::{Code, Result};

use super::bucket::{Bucket, Client, Fault, NEXT_SWAP, Work};
use super::check::{Published, read_point};
use super::site::{self, DATA, SECRET, Site};
use crate::Key;
use crate::remote::push::{Mode, Pusher};
use crate::remote::repository::Repository;
use crate::remote::{Access, Moment, Prune, Remote, Sizes};

const STEPS: usize = 50;
const LOCATION: &str = "/remote";

pub struct World {
    pub bucket: Arc<Bucket>,
    /// Reads the bucket, and meets no faults.
    pub observer: OnceLock<Repository>,
    access: Access,
    sizes: Sizes,
    pub keep_all: Duration,
    is_traced: bool,
    state: Mutex<State>,
}

pub struct State {
    random: Rng,
    /// The last two are running.
    pub sites: Vec<Arc<Site>>,
    pushers: BTreeMap<String, (Actor, Pusher)>,
    pub published: Vec<Published>,
    /// For each site that was restored, the point that it may build on.
    pub restored: BTreeMap<String, String>,
    /// No point before this one need be kept.
    pub floor: u64,
    elapsed: Duration,
    late: Vec<Work>,
    /// The steps that are under way, outermost first.
    inside: Vec<&'static str>,
    counts: BTreeMap<&'static str, u64>,
}

/// A process that uses the remote.
#[derive(Clone)]
struct Actor {
    site: Arc<Site>,
    process: Process,
    client: Arc<Client>,
    remote: Remote,
    takes_over: Arc<AtomicBool>,
}

impl World {
    /// Gives how often each case was reached.
    pub fn run(seed: u64, is_traced: bool) -> BTreeMap<&'static str, u64> {
        let world = Arc::new(World::new(seed, is_traced));
        let first = world.add_site();
        first.record().unwrap();
        first.machine.write(&Path::new(DATA).join(SECRET), b"{}");
        let remote = world.actor(&first).remote;
        remote.add().unwrap();
        let _ = world.observer.set(
            Remote { simulated: Some(world.bucket.clone()), ..remote.clone() }
                .open()
                .unwrap()
                .repository,
        );
        let keep = Prune::new().keep_all(world.keep_all).keep_hourly(world.keep_all * 3);
        remote.prune(keep.keep_daily(world.keep_all * 30)).unwrap();
        for _ in 0..STEPS {
            world.step();
            world.check_new_points();
        }
        world.land_late_writes();
        for site in world.running() {
            world.push(&site, Mode::Thorough, false);
        }
        world.check_history();
        // The clients hold the world, which holds them.
        let (_pushers, counts) = {
            let mut state = world.state();
            (std::mem::take(&mut state.pushers), std::mem::take(&mut state.counts))
        };
        counts
    }

    #[allow(deprecated, reason = "X25519 keys are what `age-keygen` makes")]
    fn new(seed: u64, is_traced: bool) -> World {
        let mut random = Rng::with_seed(seed);
        let access = match random.u8(..16) {
            0 => {
                let identity = age::x25519::Identity::generate().to_string();
                Access::Key(Key::identity(identity.expose_secret()).unwrap())
            }
            _ => Access::Unencrypted,
        };
        let (block, fan) = (*random.choice(&[700, 4096]).unwrap(), random.u64(2..4));
        let (pack, inline) = (block * random.usize(2..20), block * random.usize(..4));
        let sizes = Sizes { block, pack, inline, fan, whole: fan.pow(random.u32(2..5)) };
        let keep_all = Duration::from_hours(*random.choice(&[0, 0, 1, 24]).unwrap());
        let (sites, pushers, published, restored, late, inside, counts) = Default::default();
        let (floor, elapsed) = (0, Duration::ZERO);
        let state = State {
            random,
            sites,
            pushers,
            published,
            restored,
            floor,
            elapsed,
            late,
            inside,
            counts,
        };
        let (bucket, observer) = Default::default();
        World { bucket, observer, access, sizes, keep_all, is_traced, state: Mutex::new(state) }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn random(&self) -> Rng {
        self.state().random.fork()
    }

    pub fn count(&self, case: &'static str) {
        self.trace(case);
        *self.state().counts.entry(case).or_default() += 1;
    }

    fn trace(&self, what: impl std::fmt::Display) {
        if self.is_traced {
            println!("{}{what}", "  ".repeat(self.state().inside.len()));
        }
    }

    fn running(&self) -> Vec<Arc<Site>> {
        self.state().sites.iter().rev().take(2).cloned().collect()
    }

    fn add_site(&self) -> Arc<Site> {
        let mut state = self.state();
        let site = Arc::new(Site::new(format!("site {}", state.sites.len()), state.random.u64(..)));
        site.machine.advance(state.elapsed);
        state.sites.push(site.clone());
        site
    }

    fn actor(self: &Arc<World>, site: &Arc<Site>) -> Actor {
        let (process, takes_over) = (site.machine.process(), Arc::new(AtomicBool::new(false)));
        let (world, by, flag) = (self.clone(), site.clone(), takes_over.clone());
        let on_swap = Arc::new(move || world.note_head(&by, flag.load(Ordering::Relaxed)));
        let client = Arc::new(Client::new(self.bucket.clone(), process.clone(), on_swap));
        let remote = Remote::at(&site.app_on(&process), LOCATION).unwrap();
        *self.bucket.now.lock().unwrap() = Some(remote.app.now());
        let (access, sizes) = (self.access.clone(), self.sizes);
        let remote = Remote { access, sizes, simulated: Some(client.clone()), ..remote };
        Actor { site: site.clone(), process, client, remote, takes_over }
    }

    fn step(self: &Arc<World>) {
        let (mut random, running) = (self.random(), self.running());
        let writer = self.state().published.last().map(|point| point.site.clone());
        let writer = writer.filter(|it| running.iter().any(|site| Arc::ptr_eq(site, it)));
        let site = writer
            .filter(|_| random.u8(..5) > 0)
            .unwrap_or_else(|| random.choice(running.clone()).unwrap());
        let is_outermost = self.state().inside.is_empty();
        match random.u8(..if is_outermost { 40 } else { 34 }) {
            0..14 if is_outermost => {
                self.commit(&site);
                let mode = *random.choice(&[Mode::Quick, Mode::Scan, Mode::Thorough]).unwrap();
                self.push(&site, mode, true);
            }
            0..17 => self.commit(&site),
            17..19 => site.write_from_outside(&mut random),
            19..26 => self.prune(&site, false),
            26..29 => self.push(&site, Mode::Quick, true),
            29 => self.push(random.choice(&running).unwrap(), Mode::Takeover, true),
            30 => self.prune(&site, random.bool()),
            31 => self.land_late_writes(),
            32 => self.cut_power(&site),
            33 => {
                self.advance(Duration::from_mins(*random.choice(&[1, 70, 1500, 12_000]).unwrap()))
            }
            34..38 => self.restore(&site),
            38 => self.push(&site, Mode::Thorough, false),
            _ => self.lose_a_machine(),
        }
    }

    fn within<T>(
        &self,
        step: &'static str,
        site: &Site,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.trace(format!("{step} on {}", site.name));
        self.state().inside.push(step);
        let outcome = work();
        self.trace(
            outcome
                .as_ref()
                .map_or_else(|error| format!("{}: {error}", error.code()), |_| "done".into()),
        );
        self.state().inside.pop();
        outcome
    }

    fn is_during(&self, step: &str) -> bool {
        self.state().inside.contains(&step)
    }

    fn advance(&self, by: Duration) {
        let mut state = self.state();
        state.elapsed += by;
        state.sites.iter().for_each(|site| site.machine.advance(by));
    }

    fn cut_power(&self, site: &Arc<Site>) {
        let _ = site.record();
        site.machine.cut_power();
        self.count("fault: a power cut");
        self.check_only_durable_was_sent(site);
    }

    fn land_late_writes(&self) {
        let mut late = std::mem::take(&mut self.state().late);
        self.random().shuffle(&mut late);
        late.into_iter().for_each(|write| write());
    }

    fn commit(&self, site: &Arc<Site>) {
        let mut random = self.random();
        let Ok((process, store)) = site.record().and_then(|_| site.app()) else { return };
        if random.u8(..6) == 0 {
            process.fail_at(random.u64(..60), disk::Fault::Kill);
        }
        let outcome = self.within("commit", site, || site::commit(&store, &mut random));
        process.clear_faults();
        if process.is_dead() {
            // Whoever comes next finishes its commit, and that may be a push.
            return self.count("fault: a kill");
        }
        site.note(&site.files());
        if outcome.is_ok() && self.is_during("push") {
            self.count("a commit during a push");
        }
        // Most files are then older than a tick of their clock, and some are not.
        site.machine.advance(Duration::from_millis(*random.choice(&[0, 30, 30]).unwrap()));
    }

    /// Runs a step under faults, given about how many disk operations and requests it makes.
    /// Also says whether any struck.
    fn under_faults<T>(
        self: &Arc<World>,
        actor: &Actor,
        (operations, requests): (u64, u64),
        work: impl FnOnce() -> T,
    ) -> (T, bool) {
        let (mut random, depth) = (self.random(), self.state().inside.len());
        let struck = Arc::new(AtomicBool::new(false));
        let strike = |case, effect: fn(&Arc<World>, &Actor)| -> Work {
            let (world, actor, struck) = (self.clone(), actor.clone(), struck.clone());
            Box::new(move || {
                struck.store(true, Ordering::Relaxed);
                world.count(case);
                effect(&world, &actor);
            })
        };
        let (first, mut plain, mut disk_error) = (actor.client.requests(), Vec::new(), None);
        for _ in 0..random.choice([0, 1, 1, 2, 2, 3, 6]).unwrap() {
            let nested = || strike("fault: a step inside another", |world, _| world.step());
            let stop = match random.bool() {
                true => strike("fault: a kill", |_, actor| actor.process.kill()),
                false => {
                    strike("a power cut in a step", |world, actor| world.cut_power(&actor.site))
                }
            };
            let operation = random.u64(..operations);
            let request =
                if random.u8(..4) == 0 { NEXT_SWAP } else { first + random.u64(..requests) };
            let (world, late) = (self.clone(), "fault: a write that lands late");
            let (case, fault) = match random.u8(if depth < 2 { 0 } else { 10 }..22) {
                0..6 => {
                    actor.process.fail_at(operation, disk::Fault::Interruption(nested()));
                    continue;
                }
                6..8 => (None, Fault::Before(nested())),
                8..10 => (None, Fault::After(nested())),
                10..12 => {
                    actor.process.fail_at(operation, disk::Fault::Interruption(stop));
                    continue;
                }
                12 if disk_error.is_none() => {
                    disk_error = Some(actor.process.operations() + operation);
                    actor.process.fail_at(operation, disk::Fault::Error(ErrorKind::Other));
                    continue;
                }
                13..15 => (None, Fault::After(stop)),
                15 => (Some("fault: a failed request"), Fault::Failed),
                16 | 17 => (Some("fault: a lost reply"), Fault::LostReply),
                18 | 19 => {
                    (Some(late), Fault::Late(Box::new(move |it| world.state().late.push(it))))
                }
                _ => (Some("fault: a reply to a retry"), Fault::Retried),
            };
            if actor.client.fail_at(request, fault) {
                plain.extend(case.map(|case| (request, case)));
            }
        }
        let outcome = work();
        let spared = actor.client.clear_faults();
        actor.process.clear_faults();
        plain.retain(|(request, _)| !spared.contains(request));
        let has_failed = disk_error.is_some_and(|it| it < actor.process.operations());
        plain.extend(has_failed.then_some((0, "fault: a disk error")));
        plain.iter().for_each(|(_, case)| self.count(case));
        (outcome, struck.load(Ordering::Relaxed) || !plain.is_empty())
    }

    fn push(self: &Arc<World>, site: &Arc<Site>, mode: Mode, has_faults: bool) {
        let kept = self.state().pushers.remove(&site.name).filter(|(it, _)| !it.process.is_dead());
        let (mut random, is_alone) = (self.random(), self.state().inside.is_empty());
        let (actor, mut pusher) = match kept.filter(|_| random.u8(..8) > 0) {
            Some(kept) => kept,
            None => {
                let actor = self.actor(site);
                let Ok(pusher) = Pusher::new(&actor.remote) else { return };
                (actor, pusher)
            }
        };
        actor.takes_over.fetch_or(mode == Mode::Takeover, Ordering::Relaxed);
        *self.bucket.now.lock().unwrap() = Some(actor.remote.app.now());
        let may_write = self.may_write(site);
        let link = pusher.store.link().ok().flatten().unwrap_or_default();
        let newest = self.state().published.last().map(|point| point.name.id());
        let (requests, saves) = (actor.client.requests(), random.u8(..4) == 0);
        let size = random.choice([(120, 3), (260, 3), (500, 8)]).unwrap();
        let mut push = || self.within("push", site, || pusher.push(mode, saves));
        let (outcome, was_struck) = match has_faults {
            true => self.under_faults(&actor, size, push),
            false => (push(), false),
        };
        let is_idle = outcome.as_ref().is_ok_and(|pushed| !pushed.changed);
        match &outcome {
            Ok(pushed) if !was_struck => {
                assert!(may_write || is_idle || mode == Mode::Takeover, "it was not refused");
                self.check_is_current(site, &pushed.point, mode != Mode::Quick);
            }
            Err(error) if error.code() == Code::Conflict && !may_write => {
                self.count("a refused writer")
            }
            Err(error) => {
                assert!(was_struck || !is_alone, "{error:?}");
                assert_ne!(error.code(), Code::Damaged, "{error:?}");
            }
            Ok(_) => {}
        }
        for (case, is_met) in [
            ("an idle push", is_idle && actor.client.requests() == requests),
            ("a takeover", outcome.is_ok() && mode == Mode::Takeover && !may_write),
            (
                "a push after one that landed unseen",
                outcome.is_ok() && may_write && link.point != newest,
            ),
        ] {
            if is_met {
                self.count(case);
            }
        }
        // A swap of its takeover may yet land, so that process is not used again.
        if mode != Mode::Takeover {
            let _other = self.state().pushers.insert(site.name.clone(), (actor, pusher));
        }
    }

    fn prune(self: &Arc<World>, site: &Arc<Site>, all_but_newest: bool) {
        let (actor, is_alone) = (self.actor(site), self.state().inside.is_empty());
        if all_but_newest {
            // It keeps the point that is the newest by then, which may be any later one.
            self.state().floor = u64::MAX;
        }
        let options = Prune::new().all_but_newest(all_but_newest);
        let prune = || self.within("prune", site, || actor.remote.prune(options));
        let (outcome, was_struck) = self.under_faults(&actor, (40, 16), prune);
        if all_but_newest {
            let mut state = self.state();
            state.floor = state.published.last().map_or(0, |point| point.name.number);
        }
        match outcome {
            Ok(pruned) => {
                for (case, is_met) in [
                    ("a collection that deleted", pruned.removed > 0),
                    ("a collection during a push", self.is_during("push")),
                    ("a collection during a restore", self.is_during("restore")),
                ] {
                    if is_met {
                        self.count(case);
                    }
                }
                if all_but_newest && !was_struck {
                    self.check_nothing_earlier_is_left();
                }
            }
            Err(error) => {
                let is_refused = all_but_newest && error.code() == Code::Conflict;
                assert!(was_struck || !is_alone || is_refused, "{error:?}");
                assert_ne!(error.code(), Code::Damaged, "{error:?}");
            }
        }
    }

    fn restore(self: &Arc<World>, site: &Arc<Site>) {
        let (actor, mut random) = (self.actor(site), self.random());
        let Some(point) = random.choice(&self.state().published).map(|point| point.name) else {
            return;
        };
        let moment = match random.u8(..3) {
            0 => Moment::Newest,
            1 => Moment::Point(point.id()),
            _ => Moment::At(std::time::UNIX_EPOCH + Duration::from_millis(point.at)),
        };
        let opened = Remote { location: None, ..actor.remote.clone() }.open().unwrap();
        let read = |name, _| Ok((name, read_point(&opened.repository, name)?));
        let restore = || self.within("restore", site, || opened.reading_at(&moment, read));
        match self.under_faults(&actor, (1, 10), restore) {
            (Ok((name, files)), _) => {
                assert!(moment != Moment::Point(point.id()) || name == point);
                assert!(!matches!(moment, Moment::At(_)) || name.at <= point.at);
                self.check_point(name, files);
            }
            (Err(error), was_struck) => {
                let is_pruned = error.code() == Code::NotFound && moment != Moment::Newest;
                assert!(is_pruned || was_struck && error.code() != Code::Damaged, "{error:?}");
            }
        }
    }

    /// A new machine is restored from the newest point. The one before it runs on.
    fn lose_a_machine(self: &Arc<World>) {
        let Some(name) = self.state().published.last().map(|point| point.name) else { return };
        self.check_new_points();
        let site = self.add_site();
        let remote = self.actor(&site).remote;
        let opened = remote.open().unwrap();
        for (path, bytes) in read_point(&opened.repository, name).unwrap() {
            site.machine.write(&Path::new(DATA).join(path), &bytes);
        }
        assert!(remote.join(&opened, &name.id()).unwrap());
        self.state().restored.insert(site.name.clone(), name.id());
        site.record().unwrap();
        self.count("a lost machine");
    }
}
