// Likelihood weighting on the points of a lattice, which are those of inference/worlds/drawing.py.

import { total } from "./arrays.js";

/** @import { Work } from "../slices.js" */
/** @import { Elimination } from "./elimination.js" */
/** @import { Evidence } from "./evidence.js" */
/** @import { Inference, Solved } from "./solving.js" */

/** @typedef {{chances: Float64Array, starts: Int32Array}} InParticles */

const LATTICE_POINTS = 2 ** 15;
const GOLDEN = 0x9e3779b9;

/** MurmurHash3's finalizer. @param {number} state */
function murmured(state) {
  const once = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/**
 * One coordinate of the lattice, shifted at random for this world and folded.
 * @param {number[]} generator
 * @param {number} count
 * @param {number} dimension
 * @param {number} world
 * @param {number} seed
 */
export function lattice(generator, count, dimension, world, seed) {
  let step = generator[dimension % generator.length];
  for (let turn = Math.floor(dimension / generator.length); turn > 0; turn--) {
    step = (step * (generator[generator.length - 1] + 2)) % LATTICE_POINTS;
  }
  const key = (Math.imul(world, GOLDEN) + Math.imul(seed, 65537) + dimension) | 0;
  const [shift, points] = [(murmured(murmured(key)) >>> 8) / 2 ** 24, new Float32Array(count)];
  for (let at = 0; at < count; at++) {
    const place = Math.fround(((at * step) & (count - 1)) / count + shift);
    points[at] = 1 - Math.abs(2 * (place - Math.floor(place)) - 1);
  }
  return points;
}

/**
 * With more particles where the findings leave few of them any weight, unless exact sums cost less than enough.
 * @param {Inference} rules
 * @param {Evidence} evidence
 * @param {number[]} asked Variables that are not known.
 * @param {(particles: number) => Work<Elimination | null>} exactPlan
 * @returns {Work<Solved>}
 */
export function* sampled(rules, evidence, asked, exactPlan) {
  const { lanes, particles, firstWorld } = evidence.refit;
  const [upstream, tables] = [evidence.needed([], true), evidence.needed(asked, true)];
  const parentsOf = (/** @type {number[]} */ some) => new Set(some.flatMap((own) => evidence.parents(own)));
  const [above, leading, isUpstream] = [parentsOf(upstream), parentsOf(tables), new Set(upstream)];
  for (let count = particles[0]; ; count = Math.min(4 * count, particles[1])) {
    const shares = new Map(asked.map((own) => [own, new Float64Array(evidence.family(own).size * lanes)]));
    const [logs, sizes] = [new Float64Array(lanes), new Float64Array(lanes)];
    for (let lane = 0; lane < lanes; lane++) {
      /** @type {Int32Array[]} */
      const cells = [];
      const draw = (/** @type {number} */ variable, /** @type {InParticles} */ found) => {
        const { node, size } = evidence.family(variable);
        cells[variable] = drawn(
          found,
          size,
          lattice(rules.generator, count, node.dimension, firstWorld + lane, rules.seed),
        );
      };
      const weights = new Float64Array(count);
      for (const variable of upstream) {
        const family = evidence.family(variable);
        const found = yield* family.inParticles(cells, count, lane);
        if (family.known || family.weights) addLogs(weights, found, family.size);
        if (!family.known) draw(variable, found);
        yield;
      }
      [logs[lane], sizes[lane]] = exponentiated(weights);
      for (const variable of tables) {
        const [family, into] = [evidence.family(variable), shares.get(variable)?.subarray(lane)];
        if (above.has(variable)) {
          for (let at = 0, own = cells[variable]; into && at < count; at++) into[own[at] * lanes] += weights[at];
        } else if (into || !isUpstream.has(variable)) {
          // A variable with nothing known below it counts by its chances, which is less noisy.
          const found = yield* family.inParticles(cells, count, lane);
          if (into) addChances(into, lanes, found, family.size, weights);
          if (!isUpstream.has(variable) && leading.has(variable)) draw(variable, found);
          yield;
        }
      }
    }
    sizes.sort();
    const median = (sizes[Math.floor((lanes - 1) / 2)] + sizes[Math.floor(lanes / 2)]) / 2;
    if (median >= rules.leastEffective || count >= particles[1]) return { shares, logs, effective: median * lanes };
    const plan = yield* exactPlan(Math.round((count * rules.leastEffective) / Math.max(median, 1)));
    if (plan) return yield* plan.run(lanes);
  }
}

/**
 * @param {Float64Array} chances
 * @param {number} start
 * @param {number} size
 */
function sumFrom(chances, start, size) {
  let sum = 0;
  for (let cell = 0; cell < size; cell++) sum += chances[start + cell];
  return sum;
}

/**
 * @param {InParticles} found
 * @param {number} size
 * @param {Float32Array} uniforms
 */
function drawn({ chances, starts }, size, uniforms) {
  const cells = new Int32Array(starts.length);
  for (let at = 0; at < cells.length; at++) {
    const start = starts[at];
    let left = sumFrom(chances, start, size) * Math.min(uniforms[at], 0.999999);
    let cell = 0;
    while (cell < size - 1 && left >= chances[start + cell]) left -= chances[start + cell++];
    cells[at] = cell;
  }
  return cells;
}

/**
 * @param {Float64Array} logs
 * @param {InParticles} found
 * @param {number} size
 */
function addLogs(logs, { chances, starts }, size) {
  for (let at = 0; at < logs.length; at++) logs[at] += Math.log(sumFrom(chances, starts[at], size));
}

/**
 * Turn logarithms into weights that add up to 1. Returns the logarithm of their mean, and their effective number.
 * @param {Float64Array} weights
 */
function exponentiated(weights) {
  const largest = weights.reduce((most, log) => Math.max(most, log));
  if (largest === -Infinity) return [largest, weights.fill(0)[0]];
  for (let at = 0; at < weights.length; at++) weights[at] = Math.exp(weights[at] - largest);
  const sum = total(weights);
  for (let at = 0; at < weights.length; at++) weights[at] /= sum;
  return [largest + Math.log(sum / weights.length), 1 / weights.reduce((squares, own) => squares + own * own, 0)];
}

/**
 * @param {Float64Array} into (cells, `stride`)
 * @param {number} stride
 * @param {InParticles} found
 * @param {number} size
 * @param {Float64Array} weights
 */
function addChances(into, stride, { chances, starts }, size, weights) {
  for (let at = 0; at < weights.length; at++) {
    const start = starts[at];
    const weight = weights[at] && weights[at] / sumFrom(chances, start, size);
    for (let cell = 0; cell < size; cell++) into[cell * stride] += weight * chances[start + cell];
  }
}
