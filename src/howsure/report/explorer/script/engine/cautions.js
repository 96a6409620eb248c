// What the reader should know before relying on an answer. Most rules are those of intervals/cautions.py.

import { Answer } from "./answer.js";
import { productOf, total } from "./arrays.js";
import { endsByPrior, variance } from "./intervals.js";
import { arcMatters, reached } from "./separation.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Words } from "../words.js" */
/** @import { Drawn } from "./intervals.js" */
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Caveats
 * @property {string[]} always
 * @property {string[][]} byTarget
 * @property {{leading: number[][], unsettled: number[][]} | null} directions
 * For each variable, those that may lead straight to it, and the neighbours whose direction is in doubt.
 * @property {number[]} confounded The variables that are hidden or share a hidden cause, which the page can't set.
 * @property {number[]} decisions Of an influence diagram.
 * @property {number[][]} parents In the graph that is shown.
 * @property {{arc: number[], caution: string}[]} mending The arcs that the data asks for, strongest first.
 * @property {number} rows
 * @property {number[]} filled Of each variable's cells, the share that was not blank.
 * @property {number} fewCases
 * @property {number} priorsApart
 * @property {number} noticeable
 * @property {number} manyLost
 * @property {number} fewEffective
 * @property {number} noticeableNoise
 * @property {number} mostNamed
 */

/**
 * The most pressing first.
 * @param {Words} words
 * @param {Answer} answer With its draws.
 * @param {number} target
 * @returns {Work<string[]>}
 */
export function* cautionsOn(words, answer, target) {
  const { model, findings } = answer;
  const { caveats } = model.rules;
  const chances = model.variables[target].states.map((_, state) => answer.drawnChance(target, state));
  const isOpen = !findings.some(({ variable }) => variable === target);
  return [
    ...findings.flatMap((finding) => {
      const [{ name, range }, key] = [model.variables[finding.variable], oddityOf(model, finding)];
      return key ? [words.text(key, { name, value: String(finding.number), outside: range?.outside ?? "" })] : [];
    }),
    ...(isOpen && model.drawn.length ? yield* fewRows(words, answer, target, chances) : []),
    ...(isOpen ? ofDraws(words, answer, chances) : []),
    ...contradictions(model, findings, target),
    ...unsettledDirections(words, model, findings, target),
    ...undecided(words, model, findings, target),
    ...caveats.byTarget[target],
    ...caveats.always,
  ];
}

/**
 * What is odd about a number, as a key of the wording; or nothing.
 * @param {Model} model
 * @param {Finding} finding
 */
export function oddityOf({ variables }, { variable, number }) {
  const { range } = variables[variable];
  if (range === null || number === null) return "";
  if (number < range.low || number > range.high) return "outside";
  return number < range.usual[0] ? "veryLow" : number > range.usual[1] ? "veryHigh" : "";
}

/**
 * For chances that are no better known than few cases would leave them, as in questions/account.py.
 * @param {Words} words
 * @param {Answer} answer
 * @param {number} target
 * @param {Drawn[]} chances
 * @returns {Work<string[]>}
 */
function* fewRows(words, { model, findings }, target, chances) {
  const { rows, filled, fewCases } = model.rules.caveats;
  const variances = chances.map(({ draws }) => Math.max(...draws.map(variance)));
  const worth = total(chances.map(({ value }) => value * (1 - value))) / total(variances) - 1;
  if (!(worth <= fewCases)) return [];
  const seen = findings.filter(({ weights }) => !weights).map((own) => ({ ...own, number: null, forced: false }));
  const whole = rows * filled[target] * productOf(seen.map(({ variable }) => filled[variable]));
  const count = rows && seen.length ? whole * (yield* Answer.of(model, seen, [])).probability : Infinity;
  if (count <= fewCases) {
    const key = count < 1 ? "noRows" : count < 1.5 ? "oneRow" : "fewRows";
    return [words.text(key, { count: count.toFixed(), findings: words.clauses(seen) })];
  }
  // Each row of a plain table stands alone, so a thin one may lie between the findings and the target.
  return model.rules.intervals.byMoments ? [] : [words.text("fewCases", { count: Math.max(worth, 1).toFixed() })];
}

/**
 * @param {Words} words
 * @param {Answer} answer
 * @param {Drawn[]} chances
 */
function* ofDraws(words, { model, findings, unsupported, effective }, chances) {
  const { caveats, intervals, overlap } = model.rules;
  if (overlap && unsupported > overlap.worthSaying) {
    const set = findings.filter(({ forced }) => forced).map((own) => ({ ...own, forced: false }));
    yield words.text("overlap", { share: words.digits.percent(unsupported), findings: words.clauses(set) });
  }
  const spread = (/** @type {number[]} */ ends) => Math.max(...ends) - Math.min(...ends);
  const disagree = chances.some(({ draws }) => {
    const ends = draws.length > 1 ? endsByPrior(intervals, draws, [0, 1]) : [];
    const apart = Math.max(...[0, 1].map((side) => spread(ends.map((own) => own[side]))));
    return apart > Math.max(caveats.priorsApart * spread(ends.flat()), caveats.noticeable);
  });
  if (disagree) yield words.text("priorsApart");
  const draws = chances[0].draws.flatMap((own) => [...own]);
  const lost = draws.filter(Number.isNaN).length / draws.length;
  if (lost > caveats.manyLost) yield words.text("lost", { share: words.digits.percent(lost) });
  // Each stored world has its own particles, so their noise is a part of the interval.
  const error = 2 * Math.sqrt(Math.max(...chances.map(({ value }) => value * (1 - value))) / effective);
  if (effective < caveats.fewEffective || (!intervals.byMoments && error > caveats.noticeableNoise)) {
    yield words.text("sampled", { error: words.digits.percent(error, 1) });
  }
}

/**
 * An effect rests on the arcs at the variables that are set, where the other end may lead to what is asked.
 * @param {Words} words
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
function unsettledDirections(words, { rules }, findings, target) {
  const { directions, mostNamed } = rules.caveats;
  if (!directions) return [];
  const forced = findings.filter((own) => own.forced).map((own) => own.variable);
  const open = (/** @type {number} */ variable) => !forced.includes(variable);
  const asked = [target, ...findings.map((own) => own.variable)].filter(open);
  const leading = reached(asked, (own) => directions.leading[own].filter(open));
  return forced.flatMap((cause) => {
    const others = directions.unsettled[cause].filter((other) => leading.has(other));
    const names = { name: words.names([cause]), others: words.names(others, mostNamed) };
    return others.length ? [words.text("directions", names)] : [];
  });
}

/**
 * @param {Words} words
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
function undecided(words, { rules: { caveats } }, findings, target) {
  const observed = findings.filter((own) => !own.forced).map((own) => own.variable);
  const causes = reached([target, ...observed], (own) => caveats.parents[own]);
  const open = caveats.decisions.filter((own) => causes.has(own) && !findings.some(({ variable }) => variable === own));
  return open.length ? [words.text("undecided", { names: words.names(open) })] : [];
}

/**
 * The strongest of the data's objections to a given graph that this answer rests on.
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
function contradictions({ rules: { caveats } }, findings, target) {
  const those = (/** @type {(own: Finding) => boolean} */ test) => findings.filter(test).map((own) => own.variable);
  const [forced, given] = [those((own) => own.forced), those((own) => !own.forced)];
  const asked = findings.some((own) => own.variable === target) ? [] : [target];
  const parents = caveats.parents.map((own) => [...own]);
  for (const { arc, caution } of caveats.mending) {
    if (arcMatters(parents, arc, asked, given, forced)) return [caution];
    parents[arc[1]].push(arc[0]);
  }
  return [];
}

/**
 * What the interventions reach in some world, and what they reach by the arrows of the graph that is shown.
 * @param {Model} model
 * @param {Finding[]} findings
 */
export function reachOf({ believed, variables, rules }, findings) {
  const forced = findings.filter((own) => own.forced).map((own) => own.variable);
  const inWorlds = believed.flatMap(({ children }) => [...reached(forced, (own) => children[own])]);
  const childrenOf = (/** @type {number} */ parent) =>
    rules.caveats.parents.flatMap((parents, child) => (parents.includes(parent) ? [child] : []));
  const isOpen = (/** @type {number} */ own) =>
    own < variables.length && !findings.some(({ variable }) => variable === own);
  const shown = reached(forced, childrenOf);
  return {
    forced,
    unshown: [...new Set(inWorlds)].filter((own) => isOpen(own) && !shown.has(own)).sort((a, b) => a - b),
  };
}
