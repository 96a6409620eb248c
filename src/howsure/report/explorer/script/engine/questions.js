// What is worked out from several answers: a difference, the best action, and what to observe next.

import { withFinding, without } from "../scenario.js";
import { Answer } from "./answer.js";
import { total } from "./arrays.js";
import { decided, paidChances } from "./choice.js";
import { estimateOf } from "./intervals.js";

/** @import { Finding, Outcome } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Choice } from "./choice.js" */
/** @import { Measured } from "./answer.js" */
/** @import { Model } from "./model.js" */

const KEPT_ANSWERS = 16;
// Too few particles fall in a rarer piece to tell where it would take a chance. A number's is against its usual share.
const RARE_STATE = 0.001;
const RARE_PIECE = 0.1;

/** Keeps the latest answers, so that going back and comparing cost nothing. */
export class Questions {
  /** @type {Map<string, Answer>} */
  #recent = new Map();

  /** @param {Model} model */
  constructor(model) {
    this.model = model;
  }

  /**
   * Without its draws, unless those were wanted before.
   * @param {Finding[]} findings
   * @param {number[] | null} targets
   * @param {boolean} quickly
   * @returns {Work<Answer>}
   */
  *values(findings, targets, quickly = false) {
    const key = JSON.stringify([
      targets,
      quickly,
      findings.map((own) => [own.variable, own.state, own.number, own.forced, own.weights]),
    ]);
    const answer = this.#recent.get(key) ?? (yield* Answer.of(this.model, findings, targets, quickly));
    this.#recent.delete(key);
    this.#recent.set(key, answer);
    if (this.#recent.size > KEPT_ANSWERS) this.#recent.delete([...this.#recent.keys()][0]);
    return answer;
  }

  /**
   * @param {Finding[]} findings
   * @param {number[] | null} targets
   * @returns {Work<Answer>}
   */
  *answer(findings, targets) {
    return yield* (yield* this.values(findings, targets)).withDraws();
  }

  /**
   * Of findings that are impossible together, some that still are, and of which none can be left out.
   * @param {Finding[]} findings
   * @returns {Work<Finding[]>}
   */
  *clashing(findings) {
    let kept = findings;
    for (const { variable } of findings) {
      if (!(yield* Answer.of(this.model, without(kept, variable), [])).possible) kept = without(kept, variable);
    }
    return kept;
  }

  /**
   * @param {Outcome} outcome
   * @param {Answer} first
   * @param {Answer} second
   */
  difference({ variable, state }, first, second) {
    const [one, other] = [first, second].map((answer) => answer.drawnChance(variable, state));
    const draws = one.draws.map((own, prior) => own.map((draw, lane) => draw - other.draws[prior][lane]));
    return estimateOf(this.model.rules.intervals, { value: one.value - other.value, draws }, [-1, 1]);
  }

  /**
   * Null where the findings are impossible with one of the actions.
   * @param {Choice} choice
   * @param {Finding[]} findings
   */
  *decide(choice, findings) {
    const answers = [];
    for (const { sets } of choice.actions)
      answers.push(yield* this.answer(sets.reduce(withFinding, findings), [choice.target]));
    return answers.every(({ possible }) => possible) ? yield* decided(choice, answers) : null;
  }

  /**
   * For each state or range of the target, a way to its joint chance with each piece of any variable.
   * @param {number} target
   * @param {Finding[]} findings
   * @param {Choice["ranges"]} ranges
   * @param {boolean} byWorld Whether to multiply within each world, and not their means.
   * @returns {Work<(variable: number) => number[][]>}
   */
  *#joints(target, findings, ranges, byWorld) {
    const isSet = findings.some(({ variable }) => variable === target);
    /** @type {{chance: Measured, given: Answer}[]} */
    const parts = [];
    for (const [state, chance] of paidChances(yield* this.values(findings, [target]), target, ranges).entries()) {
      const finding = { variable: target, state, number: null, forced: false, weights: ranges?.[state] };
      const supposed = isSet || !chance.value ? findings : withFinding(findings, finding);
      parts.push({ chance, given: yield* this.values(supposed, null, true) });
    }
    return (variable) => parts.map(({ chance, given }) => given.byPiece(variable, chance, byWorld));
  }

  /**
   * The open variables, best first: by bits, or by the gain in payoff. A number is valued as a number.
   * `least` and `most` are how far each could take the chance of the outcome, short of any values that are rare.
   * @param {Outcome} outcome
   * @param {Finding[]} findings
   * @param {Choice | null} choice
   */
  *whatNext(outcome, findings, choice) {
    const joints = yield* this.#joints(outcome.variable, findings, null, true);
    /** @type {(typeof joints)[]} */
    const byAction = [];
    for (const { sets } of choice?.actions ?? []) {
      byAction.push(
        yield* this.#joints(
          outcome.variable,
          sets.reduce(withFinding, findings),
          choice?.ranges ?? null,
          !choice?.consequences.length,
        ),
      );
    }
    const { isSampled } = yield* this.values(findings, null);
    const closed = new Set([outcome.variable, ...findings.map((own) => own.variable), ...(choice?.consequences ?? [])]);
    const ranked = [];
    for (const [variable, { live, hidden, range, pieces }] of this.model.variables.entries()) {
      if (!live || hidden || closed.has(variable)) continue;
      const joint = joints(variable);
      const seen = columnSums(joint);
      const least = (/** @type {number} */ piece) =>
        range ? RARE_PIECE * pieces[piece] : RARE_STATE * Number(isSampled);
      const common = (/** @type {number[]} */ row) => row.filter((_, piece) => seen[piece] > least(piece));
      const worthIn = (/** @type {typeof common} */ some) =>
        choice
          ? gain(
              byAction.map((own) => own(variable).map(some)),
              choice,
            )
          : mutualBits(joint);
      const chances = common(joint[outcome.state].map((own, piece) => own / seen[piece]));
      ranked.push({
        variable,
        worth: worthIn((row) => row),
        tells: chances.length > 0 && worthIn(common) > (choice ? choice.tie : this.model.rules.noBits),
        least: Math.min(...chances),
        most: Math.max(...chances),
        hasRare: seen.filter(Boolean).length > chances.length,
      });
      yield;
    }
    return ranked.sort((a, b) => b.worth - a.worth);
  }
}

/** @param {number[][]} rows */
function columnSums(rows) {
  return rows[0].map((_, column) => total(rows.map((row) => row[column])));
}

/** @param {number[][]} joint */
export function mutualBits(joint) {
  const [seen, chances] = [columnSums(joint), joint.map(total)];
  return total(
    joint.flatMap((row, state) =>
      row.map((own, piece) => own && own * Math.log2(own / (chances[state] * seen[piece]))),
    ),
  );
}

/**
 * The best payoff for each piece that might be seen, less that of the action which is best unseen.
 * @param {number[][][]} joints For each action, (the target's states, the pieces).
 * @param {Choice} choice
 */
function gain(joints, { actions }) {
  const seen = columnSums(joints[0]); // before any action is taken
  const payoffs = joints.map((joint, action) => {
    const paid = columnSums(joint.map((row, state) => row.map((own) => own * actions[action].payoffs[state])));
    return columnSums(joint).map((own, piece) => own && (paid[piece] / own) * seen[piece]);
  });
  return total(seen.map((_, piece) => Math.max(...payoffs.map((own) => own[piece])))) - Math.max(...payoffs.map(total));
}
