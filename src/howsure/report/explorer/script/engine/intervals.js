// From a number's draws, one in each world, to its interval, as in intervals/spread.py.

import { meanOf, total, within } from "./arrays.js";

/**
 * @typedef {{value: number, low: number, high: number}} Estimate Without an interval, its ends are the value.
 * @typedef {{value: number, draws: Float64Array[]}} Drawn By prior. NaN marks a world that rules the findings out.
 * @typedef {{byMoments: boolean, tails: number[], z: number}} Intervals
 */

const NO_SPREAD = 1e-12; // of a number: what rounding leaves where all worlds agree
const NEARLY_NORMAL = 1e7; // a Beta whose parameters are both this large
const LANCZOS = [
  676.5203681218851, -1259.1392167224028, 771.3234287776531, -176.6150291621406, 12.507343278686905,
  -0.13857109526572012, 9.984369578019572e-6, 1.5056327351493116e-7,
];

/**
 * The span of the priors' intervals, made to hold the value.
 * @param {Intervals} rules
 * @param {Drawn} drawn
 * @param {number[]} bounds That it can't pass.
 * @returns {Estimate}
 */
export function estimateOf(rules, { value, draws }, bounds = [0, 1]) {
  const ends = endsByPrior(rules, draws, bounds).flat();
  const [low, high] = [Math.min(value, ...ends), Math.max(value, ...ends)];
  const size = bounds[0] < 0 ? Math.max(...bounds.map(Math.abs)) : Math.abs(value);
  return high - low > NO_SPREAD * size ? { value, low, high } : { value, low: value, high: value };
}

/**
 * @param {Intervals} rules
 * @param {Float64Array[]} draws
 * @param {number[]} bounds
 */
export function endsByPrior(rules, draws, bounds) {
  const possible = draws.map((own) => own.filter((draw) => !Number.isNaN(draw))).filter(({ length }) => length > 1);
  return possible.map((own) => (rules.byMoments ? byMoments(rules, own, bounds) : quantiles(own.sort(), rules.tails)));
}

/** @param {Float64Array} draws */
export function variance(draws) {
  const [possible, mean] = [draws.filter((draw) => !Number.isNaN(draw)), meanOf(draws)];
  return total(possible.map((draw) => (draw - mean) ** 2)) / (possible.length - 1);
}

/**
 * The k-th of n sorted draws leaves k / (n + 1) below it on average, so few draws don't narrow the interval.
 * @param {Float64Array} sorted
 * @param {number[]} tails
 */
function quantiles(sorted, tails) {
  return tails.map((tail) => {
    const place = within(tail * (sorted.length + 1) - 1, 0, sorted.length - 1);
    return sorted[Math.floor(place)] + (place % 1) * (sorted[Math.ceil(place)] - sorted[Math.floor(place)]);
  });
}

/**
 * The ends of the Beta between the bounds that has the draws' mean and variance.
 * @param {Intervals} rules
 * @param {Float64Array} draws
 * @param {number[]} bounds
 */
function byMoments({ tails, z }, draws, [lowest, highest]) {
  const [centre, sd, span] = [meanOf(draws), Math.sqrt(variance(draws)), highest - lowest];
  const mean = (centre - lowest) / span;
  if (!(sd > NO_SPREAD * Math.abs(centre) && mean > 0 && mean < 1)) return [centre, centre];
  const strength = Math.max((mean * (1 - mean)) / (sd / span) ** 2 - 1, 1e-9);
  if (Math.min(mean, 1 - mean) * strength > NEARLY_NORMAL) return [centre - z * sd, centre + z * sd];
  return tails.map((tail) => lowest + span * betaQuantile(mean * strength, (1 - mean) * strength, tail));
}

/**
 * By halving, in the log-odds, so that a rare chance is found as closely as any other.
 * @param {number} a
 * @param {number} b
 * @param {number} tail
 * @returns {number}
 */
export function betaQuantile(a, b, tail) {
  if (a > b) return 1 - betaQuantile(b, a, 1 - tail);
  // Past this, the logarithms of the Gammas would cancel. The Beta is then a Gamma, whose scale can be changed.
  const farthest = NEARLY_NORMAL * Math.max(a, 100);
  if (b > farthest) return (betaQuantile(a, farthest, tail) * farthest) / b;
  const logBeta = logGamma(a) + logGamma(b) - logGamma(a + b);
  let [below, above] = [-700, 700];
  while (above - below > 1e-10) {
    const logit = (below + above) / 2;
    const [logX, logRest] = [-Math.log1p(Math.exp(-logit)), -Math.log1p(Math.exp(logit))];
    const [x, front] = [Math.exp(logX), Math.exp(a * logX + b * logRest - logBeta)];
    const share =
      x < (a + 1) / (a + b + 2) ? front * betaFraction(a, b, x) : 1 - front * betaFraction(b, a, Math.exp(logRest));
    if (share < tail) below = logit;
    else above = logit;
  }
  return 1 / (1 + Math.exp(-below));
}

/**
 * The continued fraction of the incomplete Beta function (DLMF 8.17.22), by Lentz's method.
 * @param {number} a
 * @param {number} b
 * @param {number} x
 */
function betaFraction(a, b, x) {
  let [fraction, c, d] = [1, 1, 0];
  for (let step = 1, settled = 0; settled < 2 && step < 1e5; step++) {
    const m = Math.floor(step / 2);
    const top = step % 2 ? -(a + m) * (a + b + m) : m * (b - m);
    const term = (top * x) / ((a + step - 1) * (a + step));
    d = 1 / (1 + term * d || 1e-300);
    c = 1 + term / c || 1e-300;
    fraction *= c * d;
    settled = Math.abs(c * d - 1) < 1e-13 ? settled + 1 : 0;
  }
  return 1 / (a * fraction);
}

/** Lanczos's approximation. @param {number} x */
function logGamma(x) {
  const series = LANCZOS.reduce((sum, own, place) => sum + own / (x + place + 1), 0.9999999999998099);
  return Math.log((Math.sqrt(2 * Math.PI) * series) / x) + (x + 0.5) * Math.log(x + 7.5) - (x + 7.5);
}
