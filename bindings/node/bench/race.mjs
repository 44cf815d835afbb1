// Timing the package and a peer in turns.

/**
 * Times the two after a round to warm up. The ratio is the median of the rounds' ratios.
 * @template T
 * @param {T[]} both
 * @param {{ rounds: number, times: number }} size
 * @param {(contestant: T) => void} work
 */
export function race(both, { rounds, times }, work) {
  const results = Array.from({ length: rounds + 1 }, (_, round) => {
    const microseconds = [];
    for (const index of round % 2 ? [0, 1] : [1, 0]) {
      const started = performance.now();
      for (let count = 0; count < times; count++) work(both[index]);
      microseconds[index] = ((performance.now() - started) * 1000) / times;
    }
    return microseconds;
  }).slice(1);
  const median = (of) => results.map(of).sort((a, b) => a - b)[rounds >> 1];
  return {
    ours_us: median(([ours]) => ours),
    peer_us: median(([, peer]) => peer),
    ratio: median(([ours, peer]) => peer / ours),
  };
}
