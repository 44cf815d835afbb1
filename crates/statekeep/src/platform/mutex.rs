//! Locks between threads, which a panic does not poison.
//!
//! They are built on std's, where each lock stands alone. parking_lot keeps all sleepers in one
//! table of the process, which is corrupt in a child that was forked while a thread slept.

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Condvar, MutexGuard, PoisonError, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use crate::error::Result;
use crate::platform::lock::CHECK_INTERVAL;

/// How often in a row a running thread may take the mutex ahead of a sleeping waiter. Each time
/// saves a context switch.
const MAX_OVERTAKES: u32 = 8;

#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Mutex<T> {
        Mutex(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub(crate) struct RwLock<T>(std::sync::RwLock<T>);

impl<T> RwLock<T> {
    pub fn read(&self) -> RwLockReadGuard<'_, T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn write(&self) -> RwLockWriteGuard<'_, T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Waits until `goes_on` is false, or for `timeout`.
pub(crate) fn wait_while<'a, T>(
    signal: &Condvar,
    guard: MutexGuard<'a, T>,
    timeout: Duration,
    goes_on: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    signal.wait_timeout_while(guard, timeout, goes_on).unwrap_or_else(PoisonError::into_inner).0
}

/// A mutex that may be held for long: a wait for it is bounded, and waiters are served in order.
pub(crate) struct TimedMutex<T> {
    line: Mutex<Line>,
    value: Mutex<T>,
}

#[derive(Default)]
struct Line {
    is_held: bool,
    waiting: VecDeque<Arc<Condvar>>,
    overtakes: u32,
}

impl Line {
    fn wake_first(&self) {
        if let Some(first) = self.waiting.front().filter(|_| !self.is_held) {
            first.notify_one();
        }
    }
}

impl<T> TimedMutex<T> {
    pub fn new(value: T) -> TimedMutex<T> {
        TimedMutex { line: Mutex::default(), value: Mutex::new(value) }
    }

    pub fn try_lock(&self) -> Option<TimedGuard<'_, T>> {
        let mut line = self.line.lock();
        if line.is_held || line.overtakes == MAX_OVERTAKES {
            return None;
        }
        line.overtakes += u32::from(!line.waiting.is_empty());
        Some(self.hold(line))
    }

    /// `None` after `timeout`. An error of `may_wait_on` ends the wait early.
    pub fn lock_within(
        &self,
        mut timeout: Duration,
        may_wait_on: impl Fn() -> Result<()>,
    ) -> Result<Option<TimedGuard<'_, T>>> {
        if let Some(guard) = self.try_lock() {
            return Ok(Some(guard));
        }
        let place = Place { line: &self.line, signal: Arc::default() };
        self.line.lock().waiting.push_back(place.signal.clone());
        loop {
            let pause = timeout.min(CHECK_INTERVAL);
            let line = wait_while(&place.signal, self.line.lock(), pause, |it| !place.is_up(it));
            if place.is_up(&line) {
                return Ok(Some(self.hold(line)));
            }
            drop(line);
            timeout -= pause;
            if timeout.is_zero() {
                return Ok(None);
            }
            may_wait_on()?;
        }
    }

    fn hold(&self, mut line: MutexGuard<'_, Line>) -> TimedGuard<'_, T> {
        line.is_held = true;
        drop(line);
        TimedGuard { value: self.value.lock(), _turn: Turn(&self.line) }
    }
}

/// A waiter's place in the line, which it leaves however its wait ends.
struct Place<'a> {
    line: &'a Mutex<Line>,
    signal: Arc<Condvar>,
}

impl Place<'_> {
    fn is_first(&self, line: &Line) -> bool {
        line.waiting.front().is_some_and(|first| Arc::ptr_eq(first, &self.signal))
    }

    fn is_up(&self, line: &Line) -> bool {
        !line.is_held && self.is_first(line)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        if self.is_first(&line) {
            line.overtakes = 0;
        }
        line.waiting.retain(|other| !Arc::ptr_eq(other, &self.signal));
        line.wake_first();
    }
}

pub(crate) struct TimedGuard<'a, T> {
    // Dropped first, so that the next holder finds it free.
    value: MutexGuard<'a, T>,
    _turn: Turn<'a>,
}

struct Turn<'a>(&'a Mutex<Line>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut line = self.0.lock();
        line.is_held = false;
        line.wake_first();
    }
}

impl<T> Deref for TimedGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for TimedGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Error;

    #[test]
    fn a_wait_that_ends_leaves_the_line() {
        let mutex = TimedMutex::new(());
        let held = mutex.try_lock();
        assert!(mutex.lock_within(Duration::from_millis(1), || Ok(())).unwrap().is_none());
        assert!(mutex.lock_within(Duration::MAX, || Err(Error::invalid("ended"))).is_err());
        drop(held);
        assert!((0..100).all(|_| mutex.try_lock().is_some()));
    }

    #[test]
    fn waiters_are_served_in_order_beside_a_busy_thread() {
        let mutex = &TimedMutex::new(Vec::new());
        let enter = |who| mutex.lock_within(Duration::MAX, || Ok(())).unwrap().unwrap().push(who);
        std::thread::scope(|threads| {
            let held = mutex.try_lock();
            for who in 1..=3 {
                threads.spawn(move || enter(who));
                while mutex.line.lock().waiting.len() < who {
                    std::thread::yield_now();
                }
            }
            drop(held);
            (0..100).for_each(|_| enter(0));
        });
        let early = &mutex.try_lock().unwrap()[..3 * (MAX_OVERTAKES as usize + 1)];
        assert_eq!(early.iter().filter(|who| **who > 0).collect::<Vec<_>>(), [&1, &2, &3]);
    }
}
