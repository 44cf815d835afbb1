//! Remembering a lock holder that did not move, so that many reads wait for it only once.

use std::time::Duration;

use crate::platform::mutex::Mutex;

/// The process that holds a store's lock, and the salt and offset of the store's last commit.
pub(crate) type Holder = (Option<u32>, u64, u64);

/// The holder that readers last gave up on, and how long they waited for it.
#[derive(Debug, Default)]
pub(crate) struct Stall(Mutex<Option<(Holder, Duration)>>);

impl Stall {
    /// What is left of `patience`. `holder` is asked only if there was a stall.
    pub fn remaining(&self, patience: Duration, holder: impl FnOnce() -> Holder) -> Duration {
        // The value is copied out first, since `holder` reads the disk, and other readers must not
        // wait for that.
        let Some((stalled, waited)) = *self.0.lock() else { return patience };
        if stalled == holder() {
            return patience.saturating_sub(waited);
        }
        self.0.lock().take_if(|(noted, _)| *noted == stalled);
        patience
    }

    /// Notes that `holder` has outlasted `patience`.
    pub fn note(&self, holder: Holder, patience: Duration) {
        let mut stall = self.0.lock();
        let earlier = stall.filter(|(stalled, _)| *stalled == holder).map(|(_, waited)| waited);
        *stall = Some((holder, patience.max(earlier.unwrap_or_default())));
    }
}
