// Arithmetic on runs of numbers. A lane is one world, and an entry's lanes lie side by side.

/** @param {Iterable<number>} numbers */
export function total(numbers) {
  let sum = 0;
  for (const number of numbers) sum += number;
  return sum;
}

/** Of those that are not NaN, which marks a world that rules the findings out. @param {Iterable<number>} numbers */
export function meanOf(numbers) {
  let [sum, count] = [0, 0];
  for (const number of numbers) {
    if (Number.isNaN(number)) continue;
    sum += number;
    count++;
  }
  return sum / count;
}

/** @param {number[]} numbers */
export function productOf(numbers) {
  return numbers.reduce((product, number) => product * number, 1);
}

/**
 * @param {number} number
 * @param {number} least
 * @param {number} most
 */
export function within(number, least, most) {
  return Math.min(Math.max(number, least), most);
}

/**
 * For each combination of some variables, with the first slowest, the sum of each one's cell times its stride.
 * @param {number[]} sizes
 * @param {number[]} strides
 */
export function offsetsOf(sizes, strides) {
  const offsets = new Int32Array(productOf(sizes));
  for (let axis = sizes.length - 1, length = 1; axis >= 0; length *= sizes[axis--]) {
    for (let at = length; at < length * sizes[axis]; at++) offsets[at] = offsets[at - length] + strides[axis];
  }
  return offsets;
}

/**
 * Scale each lane of (entries, lanes) to add up to 1, where it can. Returns what each added up to.
 * @param {Float64Array} entries
 * @param {number} lanes
 */
export function normalize(entries, lanes) {
  const sums = new Float64Array(lanes);
  for (let at = 0; at < entries.length; ) for (let lane = 0; lane < lanes; lane++) sums[lane] += entries[at++];
  divide(entries, sums);
  return sums;
}

/**
 * @param {Float64Array} entries
 * @param {Float64Array} divisors One for each lane. A lane with 0 is left at 0.
 */
export function divide(entries, divisors) {
  const scales = divisors.map((divisor) => (divisor > 1e-300 ? 1 / divisor : 0));
  for (let at = 0; at < entries.length; )
    for (let lane = 0; lane < scales.length; lane++) entries[at++] *= scales[lane];
}
