// The rounds of one set share its processes' luck with the compiler, and the machine's state. So each set gives one
// value, the median of its rounds, and the interval comes from how the sets differ.
import jStat from 'jstat';
import { mean, median, sampleStandardDeviation } from 'simple-statistics';

/** `value` with its 95% interval by Student's t, from a sample that scatters as it does. One set gives no interval. */
function estimate(value, sample) {
  const count = sample.length;
  const margin =
    count < 2 ? Infinity : (jStat.studentt.inv(0.975, count - 1) * sampleStandardDeviation(sample)) / Math.sqrt(count);
  return { value, low: value - margin, high: value + margin };
}

/** A peer that runs another build of the app than ours has a bare variant of its own. */
const baseline = (round, name) => (name === 'peer' && round.peerBare) || round.bare;
const addedInEach = (sets, name) =>
  sets.map((rounds) => median(rounds.map((round) => round[name] - baseline(round, name))));

/** What each variant adds to the bare client, by the differences within a round. */
export function summarize(sets) {
  const bare = median(sets.flat().map((round) => round.bare));
  const byUs = addedInEach(sets, 'ours');
  const ours = estimate(mean(byUs), byUs);
  if (!('peer' in sets[0][0])) return { bare, ours };
  const byPeer = addedInEach(sets, 'peer');
  const peer = estimate(mean(byPeer), byPeer);
  const value = ours.value / peer.value;
  // The delta method, which lets a drift that raises both costs in a set cancel out.
  const residuals = byUs.map((added, set) => (added - value * byPeer[set]) / peer.value);
  // A ratio to something that may be zero means nothing.
  return { bare, ours, peer, ratio: peer.low > 0 || sets.length < 2 ? estimate(value, residuals) : undefined };
}
