// How one variable depends on its parents in each of some worlds: by a table, or by a softmax regression.

import { normalize, productOf } from "./arrays.js";

/** @import { Work } from "../slices.js" */
/** @import { Known } from "./evidence.js" */

/**
 * @typedef {(parents: Int32Array[], rows: number, first: number, lanes: number) => Work<Float64Array>} Chances
 * From the cells of the parents that are not known, (rows, the child's cells, lanes) in the lanes from the `first`.
 *
 * @typedef {{cost: number, given: (known: (Known | undefined)[]) => Chances}} Conditional
 *
 * @typedef {{floats: Float32Array, codes: Int16Array}} Packed Most fields below say where their numbers start here.
 * @typedef {{sizes: number[], cells: number, lanes: number, cost: number}} Dimensions
 *
 * @typedef {Dimensions & ({chances: number} | {centres: number, steps: number, codes: number, bend: number})} PackedTable
 * Its chances as (rows, cells, lanes); or their logarithms as codes, evenly spaced within `bend` of the centres.
 *
 * @typedef {object} Terms
 * @property {number[][]} columns Functions of one parent: its place, the values, whether they are smooth, the slope.
 * @property {number[]} shapes Functions of the child.
 * @property {number} termCount
 * @property {number} width
 * @property {number} terms Each is `width` codes: a shape, and the columns whose product is its feature, padded with -1.
 * @property {number} mean Of the coefficients: an intercept for each cell, and then one for each term.
 * @property {number} steps
 * @property {number} codes How many steps each coefficient of each lane lies from the mean.
 * @typedef {Dimensions & Terms} PackedRegression
 */

const BLOCK = 128; // rows at a time, so that their features stay in the processor's cache
const BLOCKS_AT_ONCE = 16;
const SMALLEST_LOGIT = -100 * Math.LN2; // so that a far-fetched number is not taken as impossible

export class Table {
  /** @type {Float32Array | Float64Array | undefined} */
  #chances;

  /**
   * @param {PackedTable} fields
   * @param {Packed} packed
   */
  constructor(fields, packed) {
    this.fields = fields;
    this.packed = packed;
    this.cost = fields.cost;
  }

  *#decoded() {
    const [{ fields }, { floats, codes }] = [this, this.packed];
    if ("chances" in fields) return floats.subarray(fields.chances);
    const { cells, lanes, centres, steps, bend } = fields;
    const chances = new Float64Array(productOf(fields.sizes) * cells * lanes);
    for (let entry = 0, at = 0, from = fields.codes; at < chances.length; entry++) {
      const [centre, step] = [floats[centres + entry], floats[steps + entry]];
      if (!step) chances.fill(Math.exp(centre), at, at + lanes);
      else
        for (let lane = 0; lane < lanes; lane++)
          chances[at + lane] = Math.exp(centre + bend * Math.sinh(codes[from++] * step));
      at += lanes;
      if ((entry + 1) % cells) continue;
      normalize(chances.subarray(at - cells * lanes, at), lanes);
      yield;
    }
    return chances;
  }

  /** @type {Conditional["given"]} */
  given(known) {
    return (parents, rows, first, lanes) => this.#lookedUp(known, parents, rows, first, lanes);
  }

  /**
   * @param {(Known | undefined)[]} known
   * @param {Int32Array[]} parents
   * @param {number} rows
   * @param {number} first
   * @param {number} lanes
   */
  *#lookedUp(known, parents, rows, first, lanes) {
    this.#chances ??= yield* this.#decoded();
    const places = new Int32Array(rows);
    for (const [parent, size] of this.fields.sizes.entries()) {
      const [cell, cells] = [Math.floor((known[parent]?.place ?? 0) + 0.5), parents[parent]];
      for (let row = 0; row < rows; row++) places[row] = places[row] * size + (cells ? cells[row] : cell);
    }
    return rowsOfTable(this.#chances, this.fields, places, first, lanes);
  }
}

/**
 * A table with one lane has it in every world.
 * @param {Float32Array | Float64Array} chances
 * @param {Dimensions} dimensions
 * @param {Int32Array} places
 * @param {number} first
 * @param {number} lanes
 */
function rowsOfTable(chances, { cells, lanes: all }, places, first, lanes) {
  const [found, stride] = [new Float64Array(places.length * cells * lanes), all > 1 ? 1 : 0];
  for (let row = 0, to = 0; row < places.length; row++) {
    for (let cell = 0; cell < cells; cell++) {
      const from = (places[row] * cells + cell) * all + first * stride;
      for (let lane = 0; lane < lanes; lane++) found[to++] = chances[from + lane * stride];
    }
  }
  return found;
}

/** @typedef {{from: Int32Array, weights: Float64Array}} Sum Of some lines of the work area, each times its weight. */

/** Lines of BLOCK numbers: the features, the shapes' amounts, and the logits. Nothing in it outlasts a block. */
let workArea = new Float64Array(0);

export class Regression {
  /**
   * @param {PackedRegression} fields
   * @param {Packed} packed
   */
  constructor(fields, packed) {
    this.fields = fields;
    this.packed = packed;
    this.cost = fields.cost;
  }

  /**
   * What is known goes into the coefficients, so that terms which differ only in that become one.
   * @type {Conditional["given"]}
   */
  given(known) {
    const [{ columns, shapes, termCount, width, terms, cells }, { floats, codes }] = [this.fields, this.packed];
    const constants = columns.map((column) => valueAt(floats, column, known[column[0]]));
    /** Each is an earlier feature times a column. The first is 1. */
    const features = [{ earlier: 0, column: 0 }];
    const [numbers, slots] = [new Map(), shapes.map(() => new Map())];
    const parts = Array.from({ length: termCount }, (_, term) => {
      const [shape, ...factors] = codes.subarray(terms + term * width, terms + (term + 1) * width);
      let [feature, scale] = [0, 1];
      for (const column of factors.filter((own) => own >= 0)) {
        const key = feature * columns.length + column;
        if (constants[column] !== null) scale *= constants[column];
        else {
          if (!numbers.has(key)) numbers.set(key, features.push({ earlier: feature, column }) - 1);
          feature = numbers.get(key);
        }
      }
      if (!slots[shape].has(feature)) slots[shape].set(feature, slots[shape].size);
      return { shape, slot: slots[shape].get(feature), scale };
    });
    const lines = (/** @type {Iterable<number>} */ some) => Int32Array.from(some, (line) => line * BLOCK);
    const [ofShapes, amounts] = [slots.map((own) => lines(own.keys())), shapes.map((_, at) => features.length + at)];
    /** @type {Sum[][]} */
    const sums = [];
    const sumsIn = (/** @type {number} */ lane) => {
      if (sums[lane]) return sums[lane];
      const values = this.#coefficients(lane);
      const byShape = ofShapes.map((from) => ({ from, weights: new Float64Array(from.length) }));
      for (const [term, { shape, slot, scale }] of parts.entries())
        byShape[shape].weights[slot] += scale * values[cells + term];
      const byCell = Array.from({ length: cells }, (_, cell) => ({
        from: lines([0, ...amounts]),
        weights: Float64Array.of(values[cell], ...shapes.map((start) => floats[start + cell])),
      }));
      sums[lane] = [...byShape, ...byCell];
      return sums[lane];
    };
    return function* (parents, rows, first, lanes) {
      const [found, logits] = [new Float64Array(rows * cells * lanes), (features.length + shapes.length) * BLOCK];
      if (workArea.length < logits + cells * BLOCK) workArea = new Float64Array(logits + cells * BLOCK);
      for (let start = 0, turns = 0; start < rows; start += BLOCK) {
        const [count, work] = [Math.min(BLOCK, rows - start), workArea];
        work.fill(1, 0, BLOCK);
        for (let feature = 1; feature < features.length; feature++) {
          const { earlier, column } = features[feature];
          gather(
            work,
            feature * BLOCK,
            earlier * BLOCK,
            floats,
            columns[column][1],
            parents[columns[column][0]],
            start,
            count,
          );
        }
        for (let lane = 0; lane < lanes; lane++) {
          const own = sumsIn(first + lane);
          for (let line = 0; line < own.length; line++) addUp(work, (features.length + line) * BLOCK, own[line], count);
          softmax(work, logits, cells, count, found, start * cells * lanes + lane, lanes);
        }
        turns += lanes;
        if (turns % BLOCKS_AT_ONCE < lanes) yield;
      }
      return found;
    };
  }

  /** @param {number} lane */
  #coefficients(lane) {
    const [{ cells, termCount, lanes, mean, steps, codes }, packed] = [this.fields, this.packed];
    const [values, from] = [new Float64Array(cells + termCount), codes + (lane % lanes) * (cells + termCount)];
    return values.map((_, at) => packed.floats[mean + at] + packed.floats[steps + at] * packed.codes[from + at]);
  }
}

/**
 * A smooth column is interpolated between cells, and has a slope beyond them. Null where its parent is not known.
 * @param {Float32Array} floats
 * @param {number[]} column
 * @param {Known | undefined} known
 */
function valueAt(floats, [, start, smooth, slope], known) {
  if (!known) return null;
  const [lower, upper] = [floats[start + Math.floor(known.place)], floats[start + Math.ceil(known.place)]];
  return lower + (smooth ? known.place % 1 : Math.round(known.place % 1)) * (upper - lower) + slope * known.beyond;
}

/**
 * One line of the work area becomes an `earlier` one times a column's values in the cells from the `first` on.
 * @param {Float64Array} work
 * @param {number} to
 * @param {number} earlier
 * @param {Float32Array} floats
 * @param {number} column
 * @param {Int32Array} cells
 * @param {number} first
 * @param {number} count
 */
function gather(work, to, earlier, floats, column, cells, first, count) {
  for (let row = 0; row < count; row++) work[to + row] = work[earlier + row] * floats[column + cells[first + row]];
}

/**
 * Four rows at a time, whose sums then stay in registers.
 * @param {Float64Array} work
 * @param {number} to
 * @param {Sum} sum
 * @param {number} count
 */
function addUp(work, to, { from, weights }, count) {
  for (let row = 0; row < count; row += 4) {
    let a = 0;
    let b = 0;
    let c = 0;
    let d = 0;
    for (let term = 0; term < from.length; term++) {
      const weight = weights[term];
      const at = from[term] + row;
      a += weight * work[at];
      b += weight * work[at + 1];
      c += weight * work[at + 2];
      d += weight * work[at + 3];
    }
    work[to + row] = a;
    work[to + row + 1] = b;
    work[to + row + 2] = c;
    work[to + row + 3] = d;
  }
}

/**
 * @param {Float64Array} work
 * @param {number} logits
 * @param {number} cells
 * @param {number} count
 * @param {Float64Array} found
 * @param {number} to
 * @param {number} stride
 */
function softmax(work, logits, cells, count, found, to, stride) {
  for (let row = 0; row < count; row++) {
    const end = logits + row + cells * BLOCK;
    let largest = -Infinity;
    let sum = 0;
    for (let at = logits + row; at < end; at += BLOCK) if (work[at] > largest) largest = work[at];
    for (let at = logits + row; at < end; at += BLOCK) {
      work[at] = Math.exp(Math.max(work[at] - largest, SMALLEST_LOGIT));
      sum += work[at];
    }
    const scale = 1 / sum;
    for (let at = logits + row; at < end; at += BLOCK, to += stride) found[to] = work[at] * scale;
  }
}
