// The chances of one variable, or of all, under some findings: every world answers, as in questions/asking.py.

import { meanOf, total } from "./arrays.js";
import { cellsIn, Evidence } from "./evidence.js";
import { estimateOf } from "./intervals.js";
import { withIgnorance } from "./overlap.js";
import { solved } from "./solving.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Drawn } from "./intervals.js" */
/** @import { Model, Refit } from "./model.js" */
/** @import { Solved } from "./solving.js" */

/**
 * @typedef {Solved & {refit: Refit, weight: number}} Part
 * @typedef {Drawn & {inParts: Float64Array[]}} Measured With its value in each lane of each part.
 */

export class Answer {
  /** @type {{refit: Refit, shares: Solved["shares"], unsupported: number}[] | undefined} */
  #drawn;

  /**
   * Its values. Worlds count alike, and single networks by the probability that each gives the findings.
   * @param {Model} model
   * @param {Finding[]} findings
   * @param {number[] | null} targets One; null for every variable; or none, for the findings' probability.
   * @param {boolean} quickly Whether to take the quicker way, even where that is to sample.
   * @returns {Work<Answer>}
   */
  static *of(model, findings, targets, quickly = false) {
    const describes = findings.every(
      ({ variable, forced, number }) => !forced && !(number !== null && model.variables[variable].range),
    );
    const believed = model.believed.filter((refit) => refit.causal || describes);
    const byEvidence = believed.length > 1 && believed[0].lanes === 1 && targets?.length !== 0;
    const found = [];
    for (const refit of believed) {
      const wishes = { whole: byEvidence || targets?.length === 0, quickly };
      found.push({ refit, ...(yield* solved(model.rules.inference, refit, findings, targets, wishes)) });
    }
    const logs = found.map(({ refit, logs }) =>
      logs.some((log) => log > -Infinity) ? Math.log(refit.weight) + (byEvidence ? logs[0] : 0) : -Infinity,
    );
    const weights = logs.map((log) => Math.exp(log - Math.max(...logs)) || 0);
    const parts = found.map((part, place) => ({ ...part, weight: weights[place] / total(weights) || 0 }));
    return new Answer(model, findings, targets, parts);
  }

  /**
   * @param {Model} model
   * @param {Finding[]} findings
   * @param {number[] | null} targets
   * @param {Part[]} parts
   */
  constructor(model, findings, targets, parts) {
    this.model = model;
    this.findings = findings;
    this.targets = targets;
    this.parts = parts;
    this.possible = parts.some(({ weight }) => weight);
    /** How many independent particles its values are worth. */
    this.effective = 1 / total(parts.map(({ weight, effective }) => weight && weight ** 2 / effective));
    this.isSampled = parts.some(({ effective }) => effective < Infinity);
  }

  /**
   * Its draws too. A lane is the same world in every answer.
   * @returns {Work<Answer>}
   */
  *withDraws() {
    if (this.#drawn || !this.possible) return this;
    const { model, findings, targets } = this;
    const drawn = [];
    for (const refit of model.drawn) {
      const { shares } =
        this.parts.find((part) => part.refit === refit) ??
        (yield* solved(model.rules.inference, refit, findings, targets));
      drawn.push({ refit, ...(yield* withIgnorance(model, refit, findings, targets, shares)) });
    }
    this.#drawn = drawn;
    return this;
  }

  /** The share of the cases that are of a kind which the data never shows under the intervention. */
  get unsupported() {
    return meanOf(this.#drawn?.map(({ unsupported }) => unsupported) ?? []);
  }

  /** Of the findings, where there are no targets. */
  get probability() {
    const weighed = this.parts.map(({ refit, logs }) => refit.weight * meanOf(logs.map(Math.exp)));
    return total(weighed) / total(this.parts.map(({ refit }) => refit.weight));
  }

  /**
   * The mean of some amount that each of a variable's cells has.
   * @param {number} variable
   * @param {(refit: Refit) => number[]} amounts
   * @returns {Measured}
   */
  measured(variable, amounts) {
    const inLanes = (/** @type {{refit: Refit, shares: Solved["shares"]}} */ { refit, shares }) => {
      const cells = shares.get(variable) ?? new Float64Array(0);
      const sums = cells.slice(0, refit.lanes).map((share) => 0 * share);
      for (const [cell, amount] of amounts(refit).entries()) {
        for (let lane = 0; amount && lane < refit.lanes; lane++)
          sums[lane] += amount * cells[cell * refit.lanes + lane];
      }
      return sums;
    };
    const drawn = this.#drawn ?? [];
    const draws = [...new Set(drawn.map(({ refit }) => refit.prior))].map((prior) =>
      Float64Array.from(drawn.filter(({ refit }) => refit.prior === prior).flatMap((part) => [...inLanes(part)])),
    );
    const inParts = this.parts.map(inLanes);
    const value = total(this.parts.map(({ weight }, part) => weight && weight * meanOf(inParts[part])));
    const mean = draws.length && this.#repeatsTable(variable) ? meanOf(draws.flatMap((own) => [...own])) : NaN;
    return { value: Number.isNaN(mean) ? value : mean, draws, inParts };
  }

  /**
   * A product of shared chances is not the product of their means, so such an answer's value is its mean over the draws.
   * @param {number} variable
   */
  #repeatsTable(variable) {
    return this.parts.some(({ refit }) => {
      if (!refit.nodes.some(({ shared }) => shared)) return false;
      const nodes = new Evidence(refit, this.findings).needed([variable], true).map((own) => refit.nodes[own]);
      const used = nodes.filter(({ shared }) => shared).map(({ conditional }) => conditional);
      return new Set(used).size < used.length;
    });
  }

  /**
   * @param {number} variable
   * @param {number} state
   * @returns {Drawn}
   */
  drawnChance(variable, state) {
    const { value, draws } = this.measured(variable, (refit) => cellsIn(refit.nodes[variable].cells, state));
    const finding = this.findings.find((own) => own.variable === variable && !own.weights);
    if (!finding) return { value: Math.min(value, 1), draws };
    const certain = Number(finding.state === state);
    return { value: certain, draws: draws.map((own) => own.map((draw) => 0 * draw + certain)) };
  }

  /**
   * @param {number} variable
   * @param {number} state
   */
  chance(variable, state) {
    return estimateOf(this.model.rules.intervals, this.drawnChance(variable, state));
  }

  /**
   * The chance of each of a variable's pieces, times another. Within a cell, cases fall as the data does.
   * @param {number} variable
   * @param {Measured} factor
   * @param {boolean} byWorld Whether stored worlds each take their own value of it.
   */
  byPiece(variable, factor, byWorld) {
    const { pieces } = this.model.variables[variable];
    const chances = pieces.map(() => 0);
    for (const [part, { refit, shares, weight }] of this.parts.entries()) {
      const [{ ofPieces, states }, cells] = [refit.nodes[variable].cells, shares.get(variable) ?? new Float64Array(0)];
      const masses = states.map(() => 0);
      for (const [piece, cell] of ofPieces.entries()) masses[cell] += pieces[piece];
      const factors = factor.inParts[part].map((own) => (byWorld && refit.lanes > 1 ? own : factor.value));
      const joint = states.map((_, cell) =>
        meanOf(
          cells.subarray(cell * refit.lanes, (cell + 1) * refit.lanes).map((share, lane) => share * factors[lane] || 0),
        ),
      );
      for (const [piece, cell] of ofPieces.entries())
        chances[piece] += (weight * joint[cell] * pieces[piece]) / masses[cell];
    }
    return chances;
  }
}
