// The model as export.py and rules.py write it.

import { Regression, Table } from "./conditionals.js";

/** @import { Conditional, Packed, PackedRegression, PackedTable } from "./conditionals.js" */

/**
 * @typedef {object} Variable
 * @property {string} name
 * @property {string[]} states
 * @property {string[]} labels Each state for a reader.
 * @property {string[]} clauses Each state in a sentence.
 * @property {boolean} live False where the model was too large to keep this variable.
 * @property {boolean} hidden
 * @property {number} event The state that is most likely to be asked about.
 * @property {number[] | null} cuts
 * @property {{low: number, high: number, usual: number[], outside: string} | null} range Of a number's data.
 * @property {number[]} pieces The share of the cases in each stretch of a number that no world cuts; or 1 for each state.
 *
 * @typedef {object} Grid
 * @property {number[]} edges
 * @property {number[]} centres
 * @property {number[]} shares
 * @property {number[]} tied
 * @property {number} sd
 * @property {number} trend
 * @property {number[]} farthest In standard deviations below and above the outer centres.
 *
 * @typedef {object} Cells A number has several narrow cells in each state, and any other variable has one.
 * @property {number[]} states
 * @property {Grid | null} grid
 * @property {number[]} ofPieces
 *
 * @typedef {object} Node
 * @property {number} variable
 * @property {number[]} parents
 * @property {Cells} cells
 * @property {Conditional} conditional
 * @property {number} dimension Its coordinate of the lattice.
 * @property {boolean} shared Whether its table is uncertain, and serves other variables too.
 *
 * @typedef {object} Effort
 * @property {number} size How many variables it has, live or not. Its own follow the model's.
 * @property {number} lanes
 * @property {number} weight Its share of the values.
 * @property {number | null} prior Whose interval it has a share in.
 * @property {boolean} causal Otherwise it has no say on interventions or numbers.
 * @property {boolean} hasZeros
 * @property {number} firstWorld
 * @property {number[]} particles At first, and at most.
 * @property {number} alwaysExact Multiplications that are always worth an exact answer.
 *
 * @typedef {Effort & {number: number, order: number[], nodes: Node[], children: number[][]}} Refit
 * Worlds that share a graph and cells. Its `order` has parents first.
 *
 * @typedef {object} Rules
 * @property {import("./solving.js").Inference} inference
 * @property {import("./overlap.js").Overlap | null} overlap
 * @property {import("./intervals.js").Intervals} intervals
 * @property {import("./cautions.js").Caveats} caveats
 * @property {import("../digits.js").Rounding} digits
 * @property {number} settled The chance of being best from which a choice is clear.
 * @property {number} noBits
 * @property {Record<string, string>} wording
 *
 * @typedef {object} Exported
 * @property {Variable[]} variables
 * @property {Cells[]} cells
 * @property {(PackedTable | PackedRegression)[]} conditionals
 * @property {(Effort & {nodes: (Omit<Node, "cells" | "conditional"> & {cells: number, conditional: number})[]})[]} refits
 * @property {Rules} rules
 */

/**
 * From base64, zlib, and a plane for each byte of the numbers.
 * @param {string} text
 * @param {number} width The bytes in a number.
 */
async function unpacked(text, width) {
  const characters = atob(text);
  const packed = new Uint8Array(characters.length);
  for (let at = 0; at < packed.length; at++) packed[at] = characters.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0, from = 0; plane < width; plane++) {
    for (let to = plane; to < bytes.length; to += width) bytes[to] = planes[from++];
  }
  return bytes.buffer;
}

/** 0 to 4 stand for 0, -1, 1, -2 and 2. @param {string} text */
async function unpackedCodes(text) {
  const written = new Uint16Array(await unpacked(text, 2));
  const signed = new Int16Array(written.buffer);
  for (let at = 0; at < written.length; at++) signed[at] = (written[at] >> 1) ^ -(written[at] & 1);
  return signed;
}

/**
 * @param {Effort & {number: number}} effort
 * @param {Node[]} ordered Parents first.
 * @returns {Refit}
 */
export function refitOf(effort, ordered) {
  const [nodes, children] = [/** @type {Node[]} */ ([]), /** @type {number[][]} */ ([])];
  for (const node of ordered) {
    [nodes[node.variable], children[node.variable]] = [node, []];
    for (const parent of node.parents) children[parent].push(node.variable);
  }
  return { ...effort, order: ordered.map((node) => node.variable), nodes, children };
}

export class Model {
  /** @param {Exported & {floats: string, codes: string, blends: {step: number, codes: string} | null}} exported */
  static async of({ floats, codes, blends, ...exported }) {
    const packed = { floats: new Float32Array(await unpacked(floats, 4)), codes: await unpackedCodes(codes) };
    const weights = blends && Float32Array.from(await unpackedCodes(blends.codes), (code) => code * blends.step);
    return new Model(exported, packed, weights);
  }

  /**
   * @param {Exported} exported
   * @param {Packed} packed
   * @param {Float32Array | null} blends (blends, worlds), where those are too few to count an action's wins among.
   */
  constructor({ variables, cells, conditionals, refits, rules }, packed, blends) {
    const made = conditionals.map((own) => ("terms" in own ? new Regression(own, packed) : new Table(own, packed)));
    const all = refits.map((refit, number) => {
      const nodes = refit.nodes.map((node) => ({
        ...node,
        cells: cells[node.cells],
        conditional: made[node.conditional],
      }));
      return refitOf({ ...refit, number }, nodes);
    });
    this.variables = variables;
    this.rules = rules;
    this.blends = blends;
    /** Those that give the values. */
    this.believed = all.filter((refit) => refit.weight);
    /** Those that give the intervals. */
    this.drawn = all.filter((refit) => refit.prior !== null);
  }
}
