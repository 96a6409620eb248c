// Where a kind of case never has the state that an intervention sets, each world takes its own arbitrary outcome for
// such cases, as in questions/overlap.py.

import { meanOf, normalize, total, within } from "./arrays.js";
import { cellsIn } from "./evidence.js";
import { refitOf } from "./model.js";
import { reached } from "./separation.js";
import { solved } from "./solving.js";
import { lattice } from "./weighting.js";

/** @import { Finding } from "../scenario.js" */
/** @import { Work } from "../slices.js" */
/** @import { Conditional } from "./conditionals.js" */
/** @import { Cells, Model, Node, Refit } from "./model.js" */
/** @import { Solved } from "./solving.js" */

/** @typedef {{rarer: number, fewest: number, negligible: number, worthSaying: number, dimension: number}} Overlap */

/**
 * The shares with the unsupported cases' outcome made arbitrary, and how many those are.
 * @param {Model} model
 * @param {Refit} refit
 * @param {Finding[]} findings
 * @param {number[] | null} targets
 * @param {Solved["shares"]} shares
 * @returns {Work<{shares: Solved["shares"], unsupported: number}>}
 */
export function* withIgnorance({ rules: { overlap, inference } }, refit, findings, targets, shares) {
  const settings = findings.filter(({ variable, forced, number, weights }) => {
    const { parents, cells } = refit.nodes[variable];
    return forced && parents.length && !weights && (number === null || !cells.grid);
  });
  const causes = settings.map(({ variable }) => variable);
  const moved = [...reached(causes, (variable) => refit.children[variable])].filter(
    (variable) => shares.has(variable) && !findings.some((finding) => finding.variable === variable),
  );
  if (!overlap || !moved.length) return { shares, unsupported: 0 };
  const ask = function* (/** @type {Refit} */ worlds, /** @type {Finding[]} */ given, /** @type {number} */ target) {
    return /** @type {Float64Array} */ ((yield* solved(inference, worlds, given, [target])).shares.get(target));
  };
  // Each mark takes in the one before, so the last tells whether every setting is supported.
  let marked = refit;
  const inOrder = [...settings].sort((a, b) => refit.nodes[a.variable].dimension - refit.nodes[b.variable].dimension);
  for (const [place, { variable, state }] of inOrder.entries()) {
    const [node, overall] = [refit.nodes[variable], yield* ask(refit, [], variable)];
    const inside = cellsIn(node.cells, state);
    const chance = total(overall.map((own, at) => own * inside[Math.floor(at / refit.lanes)])) / refit.lanes;
    const mark = supportOf(node, inside, Math.min(overlap.rarer * chance, overlap.fewest));
    marked = withMark(marked, { ...mark, parents: place ? [...node.parents, marked.size - 1] : node.parents });
  }
  const held = (yield* ask(marked, findings, marked.size - 1)).subarray(refit.lanes);
  const given = [...findings, { variable: marked.size - 1, state: 1, number: null, forced: false }];
  const possible = shares.get(moved[0]) ?? [];
  const lacking = held.map((own, lane) => (Number.isNaN(possible[lane]) ? 0 : within(1 - (own || 0), 0, 1)));
  const unsupported = meanOf(lacking);
  if (unsupported < overlap.negligible) return { shares, unsupported };
  const [supported, result] = [(yield* solved(inference, marked, given, targets)).shares, new Map(shares)];
  const key = total(settings.map(({ variable, state }) => variable + state));
  const uniform = (/** @type {number} */ cell, /** @type {number} */ lane) =>
    lattice(inference.generator, 1, overlap.dimension + cell, refit.firstWorld + lane, key)[0];
  for (const variable of moved) {
    const usual = supported.get(variable) ?? [];
    const mixed = arbitraryShares(refit.nodes[variable].cells, refit.lanes, uniform).map((own, at) => {
      const lane = at % refit.lanes;
      return Number.isNaN(possible[lane]) ? NaN : (1 - lacking[lane]) * (usual[at] || 0) + lacking[lane] * own;
    });
    result.set(variable, mixed);
  }
  return { shares: result, unsupported };
}

/**
 * A variable that tells whether a node's parents leave it at least the `least` chance of the cells `inside`,
 * and any further parent says yes.
 * @param {Node} node
 * @param {number[]} inside
 * @param {number} least
 * @returns {Node}
 */
function supportOf(node, inside, least) {
  /** @type {Conditional["given"]} */
  const given = (known) => {
    const inner = node.conditional.given(known);
    return function* (parents, rows, first, lanes) {
      const [chances, found] = [yield* inner(parents, rows, first, lanes), new Float64Array(rows * 2 * lanes)];
      for (let row = 0; row < rows; row++) {
        for (let lane = 0; lane < lanes; lane++) {
          let chance = 0;
          for (let cell = 0; cell < inside.length; cell++)
            chance += inside[cell] * chances[(row * inside.length + cell) * lanes + lane];
          found[(row * 2 + Number(chance >= least && parents[node.parents.length]?.[row] !== 0)) * lanes + lane] = 1;
        }
      }
      return found;
    };
  };
  const cells = { states: [0, 1], grid: null, ofPieces: [] };
  return { ...node, cells, conditional: { cost: node.conditional.cost, given } };
}

/**
 * It takes its place in the order as it does in Python, so that every variable gets the same points.
 * @param {Refit} refit
 * @param {Node} mark
 */
function withMark(refit, mark) {
  const nodes = refit.order.map((variable) => refit.nodes[variable]);
  const lastParent = (/** @type {Node} */ { parents }) =>
    Math.max(-1, ...parents.map((own) => refit.nodes[own].dimension));
  const before = nodes.filter((node) => lastParent(node) <= lastParent(mark));
  const after = nodes.slice(before.length).map((node) => ({ ...node, dimension: node.dimension + 1 }));
  const placed = { ...mark, variable: refit.size, dimension: before[before.length - 1].dimension + 1 };
  return refitOf({ ...refit, size: refit.size + 1 }, [...before, placed, ...after]);
}

/**
 * (cells, lanes): a number anywhere in its range, or any shares of the states.
 * @param {Cells} cells
 * @param {number} lanes
 * @param {(cell: number, lane: number) => number} uniform
 */
function arbitraryShares({ states: { length }, grid }, lanes, uniform) {
  const shares = new Float64Array(length * lanes);
  for (let lane = 0; lane < lanes; lane++) {
    if (grid) {
      const { centres } = grid;
      const number = centres[0] + uniform(0, lane) * (centres[centres.length - 1] - centres[0]);
      const below = Math.max(centres.filter((centre) => centre < number).length - 1, 0);
      const part = (number - centres[below]) / (centres[below + 1] - centres[below]) || 0;
      shares[below * lanes + lane] = 1 - part;
      if (part) shares[(below + 1) * lanes + lane] = part;
    } else {
      for (let cell = 0; cell < length; cell++) {
        shares[cell * lanes + lane] =
          (-Math.log(within(uniform(cell, lane), 1e-6, 1 - 1e-6))) ** within(length - 1, 1, 8);
      }
    }
  }
  normalize(shares, lanes);
  return shares;
}
