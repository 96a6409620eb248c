// What the reader should know before relying on an answer. The rules and words are those of intervals/cautions.py.

import { withFinding } from "../scenario.js";
import { levelName, percent } from "../words.js";
import { Network } from "./answer.js";
import { rangeCautions } from "./beyond.js";
import { byPrior, endsByPrior, variance } from "./intervals.js";
import { total } from "./lanes.js";
import { arcMatters, reached } from "./separation.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Answer } from "./answer.js" */
/** @import { Member, Model } from "./model.js" */

/**
 * @typedef {object} Caveats
 * @property {string[]} always
 * @property {string[][]} byTarget
 * @property {Tables[]} tables The graph that is shown, under each prior; none unless it is all tables.
 * @property {{leading: number[][], unsettled: number[][]} | null} directions
 * For each variable, those that may lead straight to it, and the neighbours whose direction is in doubt.
 * @property {number[]} confounded The variables that are hidden or share a hidden cause, which the page can't set.
 * @property {number[][]} parents In the graph that is shown.
 * @property {{arc: number[], caution: string}[]} mending The arcs that the data asks for, strongest first.
 * @property {string[][]} labels For each variable of that graph, its name and then each state as "name=state".
 * @property {string[]} quoted Each name as messages give it.
 *
 * @typedef {object} Tables
 * @property {Member} member
 * @property {number[]} rows For each of its families, where among the floats these start, each with a number for every
 * table row: its cases, their worth by the design, its weight, whether it is thin, and the prior's share of it.
 */

const DECIDING_SHARE = 0.5;
const PRIOR_SHARE = 0.25;
const PRIORS_APART = 0.3; // of the interval's width
const NOTICEABLE = 0.01;
const MANY_LOST = 0.01;
const NO_VARIANCE = 1e-24;
const MOST_NAMED = 4;
const NOTICEABLE_NOISE = 0.0025; // two standard errors would then show in a whole percentage

/**
 * @param {Answer} answer
 * @param {number} target
 * @returns {Work<string[]>}
 */
export function* cautionsOn(answer, target) {
  const { model, findings } = answer;
  const found = [...model.caveats.always];
  if (answer.draws) {
    const states = [...model.variables[target].states.keys()].map((state) => model.starts[target] + state);
    const spreads = states.map((state) =>
      Math.fround(Math.max(...byPrior(answer.drawsOf(state), answer.groups).map(variance))),
    );
    const rows = yield* drivers(answer, target, spreads.indexOf(Math.max(...spreads)));
    found.push(...fewCases(rows), ...priorDeciding(answer, states, rows));
    const lost = answer.drawsOf(0).filter(Number.isNaN).length / total(answer.groups);
    if (lost > MANY_LOST) {
      found.push(`The evidence was impossible in ${percent(lost)} of the draws, which the interval leaves out.`);
    }
    if (((total(answer.groups) / answer.groups.length + 1) * (1 - model.level)) / 2 < 1) {
      found.push(`This page has too few draws to find the ends of a ${levelName(model.level)}, so it is too narrow.`);
    }
  }
  if (answer.noise > NOTICEABLE_NOISE) {
    found.push(`These chances were found by sampling, and may be off by a further ${percent(2 * answer.noise, 1)}.`);
  }
  return [...found, ...questionCautions(model, findings, target)];
}

/**
 * What holds of a question however it is answered.
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
export function questionCautions(model, findings, target) {
  return [
    ...model.caveats.byTarget[target],
    ...unsettledDirections(model, findings, target),
    ...contradictions(model, findings, target),
    ...rangeCautions(model, findings),
  ];
}

/**
 * The table rows that make a chance uncertain, by the delta method, under the prior that gives the larger variance.
 * @param {Answer} answer
 * @param {number} variable
 * @param {number} state
 */
function* drivers({ model, findings }, variable, state) {
  let widest = { variance: 0, rows: /** @type {Driver[]} */ ([]) };
  if (findings.some((own) => own.variable === variable)) return widest.rows;
  for (const tables of model.caveats.tables) {
    const rows = yield* driversUnder(model, tables, findings, { variable, state, number: null, forced: false });
    const sum = total(rows.map((row) => row.share));
    if (sum > widest.variance) widest = { variance: sum, rows };
  }
  return widest.rows.map((row) => ({ ...row, share: row.share / widest.variance }));
}

/** @typedef {{name: () => string, share: number, cases: number, worth: number, thin: number, priorShare: number}} Driver */

/**
 * A chance moves with the logarithm of a table cell by the chance times how much likelier the outcome makes that cell.
 * @param {Model} model
 * @param {Tables} tables
 * @param {Finding[]} findings
 * @param {Finding} outcome
 * @returns {Work<Driver[]>}
 */
function* driversUnder(model, { member, rows }, findings, outcome) {
  const before = yield* cellChances(new Network(model, member, findings));
  const after = before && (yield* cellChances(new Network(model, member, withFinding(findings, outcome))));
  if (!before || !after) return [];
  const found = [];
  const chance = Math.exp(after.log - before.log);
  for (const [place, local] of member.locals.map((own) => model.locals[own]).entries()) {
    const [{ numbers }] = yield* model.values(local);
    for (let row = 0, count = local.factors[0].rows; row < count; row++) {
      const first = row * local.cells;
      const values = [...numbers.subarray(first, first + local.cells)];
      const moves = values.map(
        (_, cell) => chance * (after.cells[place][first + cell] - before.cells[place][first + cell]),
      );
      const mean = total(moves) / total(values);
      const [cases, worth, weight, thin, priorShare] = [0, 1, 2, 3, 4].map(
        (own) => model.floats[rows[place] + own * count + row],
      );
      const share = total(values.map((value, cell) => value && value * (moves[cell] / value - mean) ** 2)) / weight;
      if (share > NO_VARIANCE)
        found.push({ name: () => rowName(model, local, row), share, cases, worth, thin, priorShare });
    }
  }
  return found;
}

/**
 * The chance of each cell of each table, given the findings. Null where those are impossible or too dear.
 * @param {Network} network
 */
function* cellChances(network) {
  if (!network.isExact) return null;
  yield* network.useValues();
  const { chances, logs } = yield* network.elimination().run(1, true);
  const cells = network.families.map(({ local, domain, tableRows }, place) => {
    const found = new Float64Array(local.factors[0].rows * local.cells);
    for (const [combination, row] of domain.forced ? [] : tableRows[0].entries()) {
      for (const [own, cell] of domain.cells.entries()) {
        found[row * local.cells + cell] = chances[place]?.[combination * domain.cells.length + own] ?? 1;
      }
    }
    return found;
  });
  return logs[0] > -Infinity ? { cells, log: logs[0] } : null;
}

/**
 * @param {Model} model
 * @param {import("./model.js").Local} local
 * @param {number} row
 */
function rowName({ caveats: { labels } }, { child, parents }, row) {
  const given = [];
  let rest = row;
  for (const [, ...states] of parents.map((own) => labels[own]).reverse()) {
    given.unshift(states[rest % states.length]);
    rest = Math.floor(rest / states.length);
  }
  return `P(${labels[child][0]}${given.length ? ` | ${given.join(", ")}` : ""})`;
}

/** @param {Driver[]} rows */
function fewCases(rows) {
  const thin = rows.filter((row) => row.thin).sort((a, b) => b.share - a.share);
  if (total(thin.map((row) => row.share)) <= DECIDING_SHARE) return [];
  const [cases, worth] = [thin[0].cases, thin[0].worth].map((own) => Number(own.toFixed(1)));
  const counted = `${cases || "no"} case${cases === 1 ? "" : "s"}`;
  const design = worth === cases ? "" : `, which the design makes worth ${worth}`;
  return [`Few rows decide this answer: ${thin[0].name()} rests on ${counted}${design}.`];
}

/**
 * @param {Answer} answer
 * @param {number[]} states
 * @param {Driver[]} rows
 */
function priorDeciding(answer, states, rows) {
  const start = "The prior decides much of this answer:";
  if (answer.groups.length === 1) {
    const share = total(rows.map((row) => row.share * row.priorShare));
    return share > PRIOR_SHARE ? [`${start} the data does little to outweigh it.`] : [];
  }
  const range = (/** @type {number[]} */ ends) => Math.max(...ends) - Math.min(...ends);
  const disagree = states.some((state) => {
    const ends = endsByPrior(answer.drawsOf(state), answer.groups, answer.model.level);
    const [lows, highs] = [ends.map((own) => own.low), ends.map((own) => own.high)];
    return Math.max(range(lows), range(highs)) > Math.max(PRIORS_APART * range([...lows, ...highs]), NOTICEABLE);
  });
  return disagree ? [`${start} reasonable priors disagree, and the interval spans them.`] : [];
}

/**
 * An effect rests on the arcs at the variables that are set, where the other end may lead to what is asked.
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
function unsettledDirections({ caveats: { directions, quoted } }, findings, target) {
  if (!directions) return [];
  const forced = findings.filter((own) => own.forced).map((own) => own.variable);
  const open = (/** @type {number} */ variable) => !forced.includes(variable);
  const asked = [target, ...findings.map((own) => own.variable)].filter(open);
  const leading = reached(asked, (own) => directions.leading[own].filter(open));
  const pairs = forced.flatMap((cause) =>
    directions.unsettled[cause].filter((own) => leading.has(own)).map((own) => `${quoted[cause]} and ${quoted[own]}`),
  );
  if (!pairs.length) return [];
  const more = pairs.length > MOST_NAMED ? `, and ${pairs.length - MOST_NAMED} more pairs` : "";
  return [
    `The data can't settle the direction between ${pairs.slice(0, MOST_NAMED).join(", or between ")}${more}, and the ` +
      `effect of setting ${forced.map((own) => quoted[own]).join(", ")} rests on it. If you know which is the cause, ` +
      "fit again with tiers, or with required or forbidden arcs.",
  ];
}

/**
 * The strongest of the data's objections to a given graph that this answer rests on.
 * @param {Model} model
 * @param {Finding[]} findings
 * @param {number} target
 */
function contradictions({ caveats }, findings, target) {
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
