// Which action pays best, and how sure that is, as in questions/decisions/choice.py.

import { meanOf, total, within } from "./arrays.js";
import { cellsIn } from "./evidence.js";
import { estimateOf } from "./intervals.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Answer } from "./answer.js" */

/**
 * @typedef {object} Choice
 * @property {number} target
 * @property {number[][][] | null} ranges Where payoffs are not for its states: each range's share of each refit's cells.
 * @property {{name: string, payoffs: number[], sets: Finding[]}[]} actions
 * @property {number[]} consequences The variables that an action sets or may change.
 * @property {number} tie Payoffs closer than this are equal.
 */

/**
 * The chance of each state of the target, or of each of the ranges.
 * @param {Answer} answer
 * @param {number} target
 * @param {Choice["ranges"]} ranges
 */
export function paidChances(answer, target, ranges) {
  return (ranges ?? answer.model.variables[target].states).map((_, place) =>
    answer.measured(target, ({ nodes, number }) => ranges?.[place][number] ?? cellsIn(nodes[target].cells, place)),
  );
}

/**
 * Each action's expected payoff, and the chance that it pays best.
 * @param {Choice} choice
 * @param {Answer[]} answers One for each action.
 */
export function* decided({ target, ranges, actions, tie }, answers) {
  const { rules, blends } = answers[0].model;
  const found = [];
  for (const [action, { name, payoffs }] of actions.entries()) {
    const chances = paidChances(answers[action], target, ranges);
    // A sure payoff stays exact, though the chances sum to 1 only to within rounding.
    const bounds = [Math.min(...payoffs), Math.max(...payoffs)];
    const paid = (/** @type {number[]} */ shares) =>
      within(total(shares.map((share, state) => share * payoffs[state])), bounds[0], bounds[1]);
    const inEach = (/** @type {Float64Array[]} */ byState) =>
      byState[0].map((_, at) => paid(byState.map((own) => own[at])));
    const draws = chances[0].draws.map((_, prior) => inEach(chances.map((own) => own.draws[prior])));
    const payoff = estimateOf(rules.intervals, { value: paid(chances.map(({ value }) => value)), draws }, bounds);
    const plausible = blends
      ? [
          inEach(
            blended(
              chances.map((own) => own.draws[0]),
              blends,
            ),
          ),
        ]
      : draws;
    found.push({ name, answer: answers[action], payoff, plausible: plausible.flatMap((own) => [...own]) });
    yield;
  }
  const areBest = (/** @type {number[]} */ payoffs) => payoffs.map((own) => Number(own >= Math.max(...payoffs) - tie));
  const wins = found.map(() => /** @type {number} */ (blends ? 0.5 : 0)); // so that no blend makes an action sure
  for (const at of found[0].plausible.keys()) {
    const best = areBest(found.map(({ plausible }) => plausible[at]));
    for (const [action, own] of best.entries()) wins[action] += own && 1 / total(best);
  }
  return {
    best: areBest(found.map(({ payoff }) => payoff.value)).indexOf(1),
    actions: found.map((action, place) => ({ ...action, chanceBest: wins[place] / total(wins) })),
  };
}

/**
 * From each state's chance in a few worlds to its chance in many blends of them, which are made on the cube roots.
 * @param {Float64Array[]} chances
 * @param {Float32Array} blends Each also stands for its opposite.
 */
function blended(chances, blends) {
  const worlds = chances[0].length;
  const cubes = chances.map((own) => {
    const mean = meanOf(own.map(Math.cbrt));
    const departures = own.map((chance) => Math.cbrt(chance) - mean || 0);
    const found = new Float64Array((2 * blends.length) / worlds);
    for (let at = 0, from = 0; at < found.length; ) {
      let shift = 0;
      for (let world = 0; world < worlds; world++) shift += departures[world] * blends[from++];
      for (const root of [mean + shift, mean - shift]) found[at++] = Math.max(root, 0) ** 3;
    }
    return found;
  });
  const sums = cubes[0].map((_, at) => total(cubes.map((own) => own[at])));
  return cubes.map((own) => own.map((cube, at) => cube / sums[at]));
}
