// Keeping repeated work from piling up.

/** @type {(ms: number) => Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs `work` now, or once more after the run under way and a rest. So the last run always starts
 * after the last call, and replies never arrive out of order. Slow work rests as long as it took.
 * @param {() => Promise<unknown>} work
 * @param {number} restMs
 * @param {AbortSignal} [signal]
 */
export function paced(work, restMs, signal) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted && !signal?.aborted) {
        isWanted = false;
        const started = performance.now();
        await work();
        await sleep(Math.max(restMs, performance.now() - started));
      }
    } finally {
      isRunning = false;
    }
  };
}

/**
 * Polls for what no event tells of, while the tab is shown.
 * @type {(ms: number, work: () => unknown, signal?: AbortSignal) => void}
 */
export function every(ms, work, signal) {
  const timer = setInterval(() => {
    if (signal?.aborted) clearInterval(timer);
    else if (!document.hidden) work();
  }, ms);
}

/**
 * Runs `work` again whenever it ends, but only while the tab is shown: a browser has six
 * connections to a server for all its tabs, and hidden ones would use them up.
 * @param {(signal: AbortSignal) => Promise<void>} work
 * @param {AbortSignal} [signal]
 */
export async function whileVisible(work, signal) {
  const toggled = () =>
    new Promise((resolve) =>
      document.addEventListener("visibilitychange", resolve, { once: true }),
    );
  while (!signal?.aborted) {
    while (document.hidden) await toggled();
    const hidden = new AbortController();
    const hide = () => hidden.abort();
    document.addEventListener("visibilitychange", hide, { signal: hidden.signal });
    await work(AbortSignal.any(signal ? [signal, hidden.signal] : [hidden.signal]));
    if (!hidden.signal.aborted) await sleep(1000);
    hide();
  }
}
