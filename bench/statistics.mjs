import { median, quantile, sampleWithReplacement } from 'simple-statistics';

const RESAMPLES = 2000;

const resample = (list) => sampleWithReplacement(list, list.length);

/**
 * A statistic of all rounds, with its 95% bootstrap interval. Rounds of one process set share its luck with the
 * compiler, so sets are drawn first, and then rounds within each. One set alone cannot show that luck: it has no interval.
 */
function estimate(sets, statistic) {
  const value = statistic(sets.flat());
  if (sets.length < 2) return { value, low: -Infinity, high: Infinity };
  const draws = Array.from({ length: RESAMPLES }, () => statistic(resample(sets).flatMap(resample)));
  const [low, high] = quantile(draws, [0.025, 0.975]);
  return { value, low, high };
}

/** A peer that runs another build of the app than ours has a bare variant of its own. */
const baseline = (round, name) => (name === 'peer' && round.peerBare) || round.bare;
const added = (name) => (rounds) => median(rounds.map((round) => round[name] - baseline(round, name)));

/** What each variant adds to the bare client: the median of the differences within a round. */
export function summarize(sets) {
  const ours = estimate(sets, added('ours'));
  const bare = median(sets.flat().map((round) => round.bare));
  if (!('peer' in sets[0][0])) return { bare, ours };
  const peer = estimate(sets, added('peer'));
  const ratio = estimate(sets, (rounds) => added('ours')(rounds) / added('peer')(rounds));
  // A ratio to something that may be zero means nothing.
  return { bare, ours, peer, ratio: peer.low > 0 || sets.length < 2 ? ratio : undefined };
}
