//! Spreading a short job over the cores.

use std::sync::OnceLock;
use std::thread;

use super::disk::Disk;

/// How many threads a job may use.
pub(crate) fn cores(disk: &dyn Disk) -> usize {
    // Asking reads several files under `/sys` and `/proc`.
    static CORES: OnceLock<usize> = OnceLock::new();
    let ask = || thread::available_parallelism().map_or(1, usize::from);
    if disk.allows_threads() { *CORES.get_or_init(ask) } else { 1 }
}

/// Runs `work` on each share at once, and gives the results in order. This thread takes the first
/// share, and any for which no thread can be started.
pub(crate) fn map_in_parallel<S: Sync, R: Send>(
    shares: &[S],
    work: impl Fn(&S) -> R + Sync,
) -> Vec<R> {
    let Some((own, others)) = shares.split_first() else { return Vec::new() };
    let work = &work;
    thread::scope(|scope| {
        let start = |share| thread::Builder::new().spawn_scoped(scope, move || work(share));
        let threads = Vec::from_iter(others.iter().map(start));
        let mut results = vec![work(own)];
        for (share, thread) in others.iter().zip(threads) {
            let done = thread.ok().and_then(|thread| thread.join().ok());
            results.push(done.unwrap_or_else(|| work(share)));
        }
        results
    })
}
