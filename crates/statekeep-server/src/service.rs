//! What every request is served from.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::response::{IntoResponse, Response};
use statekeep::{Code, Error, Maintenance, State, Store};
use tokio::sync::watch;

use crate::events::Events;
use crate::http::{Answer, Shares};
use crate::schedule::Schedule;
use crate::warnings::{self, Warnings};

pub struct Service {
    pub store: Store,
    pub is_owner: bool,
    pub schedule: Option<Schedule>,
    pub events: Arc<Events>,
    pub warnings: Arc<Warnings>,
    pub shares: Shares,
    pub stopping: watch::Receiver<bool>,
}

/// The wall clock is read this often, since a timer stands still while the machine sleeps.
const TIDY_PAUSE: Duration = Duration::from_secs(600);
const DAY: Duration = Duration::from_secs(86_400);

impl Service {
    /// Applies the manifest's retention at the start and then once a day, as the store's owner.
    pub async fn tidy_daily(self: Arc<Service>) {
        let mut last = None::<SystemTime>;
        while self.is_owner && !*self.stopping.borrow() {
            let is_due = last.is_none_or(|last| !last.elapsed().is_ok_and(|since| since < DAY));
            if is_due && matches!(self.store.state(), Ok(Some(State::Active))) {
                last = Some(SystemTime::now());
                let store = self.store.clone();
                let tidy =
                    move || store.tidy(&Maintenance::new()).map_err(|it| store.warn(it.into()));
                let _ = tokio::task::spawn_blocking(tidy).await;
            }
            tokio::time::sleep(TIDY_PAUSE).await;
        }
    }

    /// Runs the backups, if there is a schedule, until the server stops.
    pub async fn back_up_on_schedule(self: Arc<Service>) {
        let step = |work: fn(&Schedule, &Service)| {
            let service = self.clone();
            tokio::task::spawn_blocking(move || {
                service.schedule.iter().for_each(|schedule| work(schedule, &service));
            })
        };
        let Some(schedule) = &self.schedule else { return };
        let _ = step(|schedule, service| schedule.resume(&service.store)).await;
        while !*self.stopping.borrow() {
            match schedule.pause() {
                Some(pause) => tokio::time::sleep(pause).await,
                // A failure is kept for the status, and was warned about.
                None => drop(step(|it, on| drop(it.run(&on.store, &on.events))).await),
            }
        }
    }
}

/// Answers with what `work` gives, and with the warnings that it caused. Work that blocks is kept
/// off the async threads.
pub async fn blocking(work: impl FnOnce() -> Answer + Send + 'static) -> Response {
    match tokio::task::spawn_blocking(move || warnings::during(work)).await {
        Ok((answer, warnings)) => (warnings, answer).into_response(),
        Err(_) => {
            let error = Error::new(Code::Io, "the server failed while handling the request")
                .with_hint("this is a fault in statekeep; read again to see what was applied");
            Answer::Err(error.into()).into_response()
        }
    }
}

impl axum::extract::FromRef<Arc<Service>> for Shares {
    fn from_ref(service: &Arc<Service>) -> Shares {
        service.shares.clone()
    }
}
