//! The options of work that goes through the whole store.

use std::fmt;
use std::sync::Arc;

/// How [`Store::tidy`](crate::Store::tidy) and [`Store::erase`](crate::Store::erase) run.
#[derive(Clone, Default)]
#[must_use]
pub struct Maintenance {
    pub(crate) is_dry_run: bool,
    listener: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
}

impl Maintenance {
    /// The work is done, and no progress is told.
    pub fn new() -> Maintenance {
        Maintenance::default()
    }

    /// Whether to change nothing, and only say what would change. An inspected store will do.
    pub fn dry_run(self, is_dry_run: bool) -> Maintenance {
        Maintenance { is_dry_run, ..self }
    }

    /// Calls `listener` with the bytes that are dealt with and their total, on the calling thread.
    pub fn on_progress(self, listener: impl Fn(u64, u64) + Send + Sync + 'static) -> Maintenance {
        Maintenance { listener: Some(Arc::new(listener)), ..self }
    }

    pub(crate) fn report(&self, done: u64, total: u64) {
        self.listener.iter().for_each(|listener| listener(done, total));
    }
}

impl fmt::Debug for Maintenance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Maintenance").field("is_dry_run", &self.is_dry_run).finish_non_exhaustive()
    }
}
