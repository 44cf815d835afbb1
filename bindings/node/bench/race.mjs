// Timing the package and a peer in turns.

/**
 * Times all in the same rounds, and compares each with the last, which is the peer. The ratio is the
 * median of the rounds' ratios.
 * @template T
 * @param {T[]} all
 * @param {{ rounds: number, times: number, warmUps?: number }} size
 * @param {(contestant: T) => void} work
 */
export function race(all, { rounds, times, warmUps = 1 }, work) {
  const results = Array.from({ length: warmUps + rounds }, (_, round) => {
    const microseconds = [];
    // The order turns and flips, since a contestant may leave the disk with work to do.
    const order = all.map((_, place) => (place + (round >> 1)) % all.length);
    for (const index of round % 2 ? order : order.reverse()) {
      const started = performance.now();
      for (let count = 0; count < times; count++) work(all[index]);
      microseconds[index] = ((performance.now() - started) * 1000) / times;
    }
    return microseconds;
  }).slice(warmUps);
  const median = (of) => results.map(of).sort((a, b) => a - b)[rounds >> 1];
  return all.slice(0, -1).map((_, ours) => ({
    ours_us: median((round) => round[ours]),
    peer_us: median((round) => round.at(-1)),
    ratio: median((round) => round.at(-1) / round[ours]),
  }));
}
