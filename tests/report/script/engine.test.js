import assert from "node:assert/strict";
import { test } from "node:test";
import { Answer } from "../../../src/howsure/report/explorer/script/engine/answer.js";
import { knownNumber } from "../../../src/howsure/report/explorer/script/engine/evidence.js";
import { estimateOf } from "../../../src/howsure/report/explorer/script/engine/intervals.js";
import { Questions } from "../../../src/howsure/report/explorer/script/engine/questions.js";
import { separated } from "../../../src/howsure/report/explorer/script/engine/separation.js";
import { Runner } from "../../../src/howsure/report/explorer/script/slices.js";
import { enumerated, finished, generator, modelOf, randomTables } from "./networks.js";

function assertClose(found, expected, tolerance) {
  assert.equal(found.length, expected.length);
  for (const [place, own] of expected.entries()) {
    assert.ok(Object.is(own, found[place]) || Math.abs(own - found[place]) < tolerance, `${found} is not ${expected}`);
  }
}

const seen = (variable, state) => ({ variable, state, number: null, forced: false });
const root = (chance) => ({ parents: [], rows: [[chance, 1 - chance]] });
const copyOf = (parent) => ({
  parents: [parent],
  rows: [
    [1, 0],
    [0, 1],
  ],
});

/** Every state's chance, from one answer for all variables or from one for each. */
function chancesOf(model, findings, together) {
  const all = together && finished(Answer.of(model, findings, null));
  return model.variables.flatMap(({ states }, variable) => {
    const answer = all || finished(Answer.of(model, findings, [variable]));
    return states.map((state) => (answer.possible ? answer.drawnChance(variable, state).value : NaN));
  });
}

function randomCase(seed) {
  const random = generator(seed);
  const sizes = Array.from({ length: 6 }, () => 1 + Math.floor(3 * random()));
  const networks = Array.from({ length: 1 + (seed % 3) }, () => randomTables(sizes, random));
  const findings = sizes
    .map((size, variable) => ({ ...seen(variable, Math.floor(size * random())), forced: random() < 0.3 }))
    .filter(() => random() < 0.4);
  return { sizes, networks, findings, expected: enumerated(sizes, networks, findings) };
}

test("a mixture's chances are those of enumeration, observed, set or impossible", () => {
  let impossible = 0;
  for (let seed = 0; seed < 300; seed++) {
    const { sizes, networks, findings, expected } = randomCase(seed);
    assertClose(chancesOf(modelOf(sizes, networks), findings, seed % 2), expected, 1e-5);
    impossible += Number.isNaN(expected[0]);
  }
  assert.ok(impossible > 0 && impossible < 100);
});

test("sampling comes near enumeration", () => {
  for (let seed = 0; seed < 30; seed++) {
    const { sizes, networks, findings, expected } = randomCase(seed);
    const model = modelOf(sizes, networks, false);
    assert.ok(finished(Answer.of(model, [], null)).isSampled);
    assertClose(chancesOf(model, findings, seed % 2), expected, 0.01);
  }
});

test("a thousand unlikely findings don't underflow", () => {
  const sign = { parents: [0], rows: Array(2).fill([0.99, 0.01]) };
  const model = modelOf(Array(1001).fill(2), [[root(0.3), ...Array(1000).fill(sign)]]);
  const findings = Array.from({ length: 1000 }, (_, place) => seen(place + 1, 1));
  assertClose(chancesOf(model, findings, true).slice(0, 2), [0.3, 0.7], 1e-6);
});

test("of impossible findings, only those that clash are named", () => {
  const questions = new Questions(modelOf([2, 2, 2, 2], [[root(0.5), root(0.5), copyOf(1), copyOf(0)]]));
  const clashing = finished(questions.clashing([seen(0, 0), seen(1, 0), seen(2, 1), seen(3, 0)]));
  assert.deepEqual(clashing, [seen(1, 0), seen(2, 1)]);
});

test("a copy of a coin tells one bit, and another coin none", () => {
  const questions = new Questions(modelOf([2, 2, 2], [[root(0.5), root(0.5), copyOf(0)]]));
  const ranked = finished(questions.whatNext({ variable: 0, state: 0 }, [], null));
  const found = ranked.map(({ variable, worth, tells, least, most }) => [variable, worth, tells, least, most]);
  assert.deepEqual(found, [
    [2, 1, true, 0, 1],
    [1, 0, false, 0.5, 0.5],
  ]);
});

test("an interval spans the priors, holds the value and leaves out impossible draws", () => {
  const upTo99 = Float64Array.from({ length: 99 }, (_, place) => 99 - place);
  const [rules, draws] = [{ tails: [0.25, 0.75] }, [Float64Array.of(NaN, ...upTo99), upTo99.map((own) => own + 10)]];
  assert.deepEqual(estimateOf(rules, { value: 50, draws }, [0, 200]), { value: 50, low: 25, high: 85 });
  assert.deepEqual(estimateOf(rules, { value: 2, draws }, [0, 200]), { value: 2, low: 2, high: 85 });
});

test("a number lies between centres, but never part of the way to a tied cell, and a trend goes on past the end", () => {
  const grid = { edges: [0.5, 3, 7], centres: [0, 2, 4, 12], tied: [1, 0, 0, 0], sd: 2, trend: 0.5, farthest: [0, 10] };
  const known = [-5, 0.4, 1, 2.5, 6, 10, 16, 99].map((number) => knownNumber(grid, number));
  assert.deepEqual(
    known.map(({ place }) => place),
    [0, 0, 1, 1.25, 2.25, 2.75, 3, 3],
  );
  assert.deepEqual(
    known.map(({ beyond }) => beyond),
    [0, 0, 0, 0, 0, 0, 1, 5],
  );
});

test("two causes are separate until an effect of their effect is known", () => {
  const parents = [[], [], [0, 1], [2]];
  assert.deepEqual(
    [[], [3]].map((given) => separated(parents, 0, [1], given)),
    [true, false],
  );
  assert.ok(separated(parents, 0, [3], [2]));
});

test("endless work lets other tasks run, and is dropped for later work", async () => {
  const [runner, done] = [new Runner(async () => {}), []];
  function* counting(steps) {
    for (let step = 0; step < steps; step++) yield;
    done.push(steps);
  }
  setTimeout(() => runner.start(counting(3)), 1);
  await runner.start(counting(Infinity));
  assert.deepEqual(done, [3]);
});
