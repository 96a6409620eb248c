// One question in one group of worlds: exactly where that is quick, and else by sampling, as in questions/in_refits.py.

import { total } from "./arrays.js";
import { Elimination } from "./elimination.js";
import { Evidence } from "./evidence.js";
import { sampled } from "./weighting.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Refit } from "./model.js" */

/**
 * @typedef {object} Inference
 * @property {number} seed
 * @property {number[]} generator
 * @property {number} leastEffective
 * @property {number} exactPreference
 * @property {number} mostSeparate
 * @property {number} cellCost
 * @property {number} productCost
 * @property {number[]} worthFill
 *
 * @typedef {object} Solved
 * @property {Map<number, Float64Array>} shares For each variable asked about, (cells, lanes); NaN where impossible.
 * @property {Float64Array} logs The findings' log probability in each lane, if that was asked for.
 * @property {number} effective How many independent particles it is worth. An exact answer is worth any number.
 */

/**
 * @param {Inference} rules
 * @param {Refit} refit
 * @param {Finding[]} findings
 * @param {number[] | null} targets One or none; or null for every variable.
 * @param {{whole?: boolean, quickly?: boolean}} wishes For the findings' probability too, and for no preference for exact sums.
 * @returns {Work<Solved>}
 */
export function* solved(rules, refit, findings, targets, { whole = false, quickly = false } = {}) {
  const evidence = new Evidence(refit, findings);
  const open = (targets ?? refit.order).filter((variable) => !evidence.known.has(variable));
  const planFor = (/** @type {number} */ particles) =>
    exactPlan(quickly ? { ...rules, exactPreference: 1 } : rules, evidence, targets && open, whole, particles);
  const plan = yield* planFor(refit.particles[0]);
  const found = yield* plan ? plan.run(refit.lanes) : sampled(rules, evidence, open, planFor);
  const separately = found.effective < Infinity && !quickly && !targets && refit.size <= rules.mostSeparate;
  for (const variable of separately ? open : []) {
    const alone = yield* exactPlan(rules, evidence, [variable], false, refit.particles[0]);
    for (const pair of alone ? (yield* alone.run(refit.lanes)).shares : []) found.shares.set(...pair);
  }
  for (const [variable, { cell }] of evidence.known) {
    const shares = new Float64Array(evidence.family(variable).cells * refit.lanes);
    if (!targets || targets.includes(variable))
      found.shares.set(variable, shares.fill(1, cell * refit.lanes, (cell + 1) * refit.lanes));
  }
  for (const [lane, log] of found.logs.entries()) {
    for (const shares of log > -Infinity ? [] : found.shares.values()) {
      for (let at = lane; at < shares.length; at += refit.lanes) shares[at] = NaN;
    }
  }
  return found;
}

/**
 * @param {Inference} rules
 * @param {Evidence} evidence
 * @param {number[] | null} targets
 * @param {boolean} whole
 * @param {number} particles That sampling would take.
 */
function exactPlan(rules, evidence, targets, whole, particles) {
  const { order, hasZeros, alwaysExact } = evidence.refit;
  const families = evidence.needed(targets ?? order, whole || !targets || hasZeros).map((own) => evidence.family(own));
  const sampling = rules.exactPreference * particles * total(families.map(({ node }) => node.conditional.cost)) + 1;
  return Elimination.planned(rules, families, targets, Math.max(sampling, alwaysExact));
}
