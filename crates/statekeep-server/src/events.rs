//! One watch on the store, shared by all who listen, and idle while nobody does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::response::sse::Event;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;
use statekeep::{Change, Changes, Result, Store};
use tokio::sync::{Notify, broadcast, watch};

/// A listener that falls further behind is told to read everything again.
const BACKLOG: usize = 1024;
const PAUSE: Duration = Duration::from_millis(150);
/// A store with very many files is looked at less often, so as to take a tenth of a core at most.
const REST_PER_LOOK: u32 = 10;

pub struct Events {
    sender: broadcast::Sender<Event>,
    /// Present while anyone listens.
    watch: Mutex<Option<Watch>>,
    listened: Notify,
    /// Changes whenever it is time to look at the store again.
    ticks: watch::Sender<()>,
}

struct Watch {
    changes: Changes,
    has_failed: bool,
}

impl Events {
    pub fn new() -> Events {
        let sender = broadcast::Sender::new(BACKLOG);
        Events {
            sender,
            watch: Mutex::default(),
            listened: Notify::new(),
            ticks: watch::Sender::new(()),
        }
    }

    pub fn send(&self, kind: &'static str, data: &impl Serialize) {
        let _ = self.sender.send(event(kind, data));
    }

    /// Blocks. Every change after it returns reaches the receiver.
    pub fn listen(&self, store: &Store) -> Result<broadcast::Receiver<Event>> {
        let mut watch = self.watch.lock();
        if watch.is_none() {
            *watch = Some(Watch { changes: store.changes()?, has_failed: false });
            self.listened.notify_one();
        }
        Ok(self.sender.subscribe())
    }

    pub fn ticks(&self) -> watch::Receiver<()> {
        self.ticks.subscribe()
    }

    pub async fn watch(self: Arc<Events>, store: Store) {
        let (mut notifier, events) = (store.notifier(), Arc::downgrade(&self));
        // The runtime would wait for a thread of its own when it stops.
        std::thread::spawn(move || {
            while notifier.wait(Duration::MAX)
                && let Some(events) = events.upgrade()
            {
                events.ticks.send_replace(());
            }
        });
        let mut ticks = self.ticks();
        loop {
            let (events, store, started) = (self.clone(), store.clone(), Instant::now());
            match tokio::task::spawn_blocking(move || events.look(&store)).await {
                Ok(false) => self.listened.notified().await,
                _ => {
                    tokio::time::sleep(PAUSE.max(started.elapsed() * REST_PER_LOOK)).await;
                    let _ = ticks.changed().await;
                }
            }
        }
    }

    /// False if nobody listens.
    fn look(&self, store: &Store) -> bool {
        let mut watch = self.watch.lock();
        watch.take_if(|_| self.sender.receiver_count() == 0);
        let Some(watch) = watch.as_mut() else { return false };
        let changes = watch.changes.poll();
        match (std::mem::replace(&mut watch.has_failed, changes.is_err()), changes) {
            (_, Ok(changes)) => changes.iter().for_each(|change| self.announce(change)),
            (false, Err(error)) => store.warn(error.into()),
            (true, Err(_)) => {}
        }
        true
    }

    fn announce(&self, change: &Change) {
        match change {
            Change::Document { name, exists, .. } => {
                self.send("document", &json!({ "name": name, "exists": exists }));
            }
            Change::Log { name, exists, .. } => {
                self.send("log", &json!({ "name": name, "exists": exists }));
            }
            Change::State(state) => self.send("state", &json!({ "state": state })),
            Change::Clock(elapsed) => {
                self.send("clock", &json!({ "clock_ms": elapsed.as_millis() as u64 }));
            }
            _ => {}
        }
    }
}

pub fn event(kind: &'static str, data: &impl Serialize) -> Event {
    Event::default().event(kind).data(serde_json::to_string(data).unwrap_or_default())
}
