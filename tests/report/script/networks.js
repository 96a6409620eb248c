// Small random networks, and brute force as an oracle.

import { Model } from "../../../src/howsure/report/explorer/script/engine/model.js";

export function finished(work) {
  let step = work.next();
  while (!step.done) step = work.next();
  return step.value;
}

/** Park and Miller's generator. */
export function generator(seed) {
  let state = 48271 * (seed + 1);
  return () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** Tables for variables of these sizes, each with parents among the earlier ones, and a few zeros. */
export function randomTables(sizes, random) {
  return sizes.map((size, child) => {
    const parents = [...Array(child).keys()].filter(() => random() < 0.5);
    const rows = Array.from({ length: parents.reduce((count, own) => count * sizes[own], 1) }, () => {
      const row = Array.from({ length: size }, (_, state) => (state && random() < 0.15 ? 0 : random()));
      return row.map((own) => own / row.reduce((sum, cell) => sum + cell));
    });
    return { parents, rows };
  });
}

/** An even mixture of networks without draws, which are summed over if `exact`, and else sampled. */
export function modelOf(sizes, networks, exact = true) {
  const [floats, conditionals] = [[], []];
  const refits = networks.map((tables) => {
    const nodes = tables.map(({ parents, rows }, variable) => {
      const table = { sizes: parents.map((own) => sizes[own]), cells: sizes[variable], lanes: 1, cost: 1 };
      const conditional = conditionals.push({ ...table, chances: floats.length }) - 1;
      floats.push(...rows.flat());
      return { variable, parents, cells: variable, conditional, dimension: variable };
    });
    const effort = { particles: [2 ** 14, 2 ** 14], alwaysExact: exact ? 1e9 : 0, firstWorld: 0 };
    return { nodes, size: sizes.length, lanes: 1, weight: 1, prior: null, causal: true, hasZeros: true, ...effort };
  });
  const cells = sizes.map((size) => ({
    states: [...Array(size).keys()],
    grid: null,
    ofPieces: [...Array(size).keys()],
  }));
  const variables = cells.map(({ states }) => ({ states, pieces: states.map(() => 1), range: null, live: true }));
  const costs = { cellCost: 1, productCost: 1, exactPreference: 0, worthFill: [0, 0] };
  const inference = {
    seed: 0,
    generator: [1, 6915, 4013, 7755, 1297, 5413],
    leastEffective: 0,
    mostSeparate: 0,
    ...costs,
  };
  const rules = { inference, noBits: 1e-9 };
  return new Model({ variables, cells, conditionals, refits, rules }, { floats: Float32Array.from(floats) }, null);
}

/** Every state's chance, by visiting every case of every network. NaN where the findings are impossible. */
export function enumerated(sizes, networks, findings) {
  const cases = sizes.reduce(
    (all, size) => all.flatMap((own) => [...Array(size).keys()].map((state) => [...own, state])),
    [[]],
  );
  const sums = sizes.map((size) => Array(size).fill(0));
  for (const tables of networks) {
    for (const own of cases.filter((states) => findings.every(({ variable, state }) => states[variable] === state))) {
      const chance = tables.reduce((product, { parents, rows }, child) => {
        if (findings.some(({ variable, forced }) => forced && variable === child)) return product;
        return product * rows[parents.reduce((row, parent) => row * sizes[parent] + own[parent], 0)][own[child]];
      }, 1);
      for (const [variable, state] of own.entries()) sums[variable][state] += chance;
    }
  }
  return sums.flatMap((own) => own.map((sum) => sum / own.reduce((all, state) => all + state)));
}
