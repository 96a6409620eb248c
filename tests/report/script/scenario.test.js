import assert from "node:assert/strict";
import { test } from "node:test";
import { linkOf, scenarioIn } from "../../../src/howsure/report/explorer/script/scenario.js";
import { generator } from "./networks.js";

const NAMES = [
  "</script>",
  "a&b=c#",
  "__proto__",
  "do:x",
  "x",
  "X",
  "vs:",
  "50% + é",
  "(1, 2]",
  "1.",
  "",
  "line\nbreak",
];
const usual = { variable: 0, state: 0 };
const wordsFor = (variables) => ({ variables, text: (key) => key });
const passengers = [
  { name: "Sex", states: ["female", "male"], cuts: null, live: true },
  { name: "Age in years", states: ["<=18", ">18"], cuts: [18], live: true },
  { name: "Pclass", states: ["1", "2", "3"], cuts: null, live: true },
];

test("any scenario comes back from its link, through a browser's address", () => {
  const variables = NAMES.map((name) => ({ name, states: NAMES, cuts: null, live: true }));
  for (let seed = 0; seed < 200; seed++) {
    const random = generator(seed);
    const any = () => Math.floor(random() * NAMES.length);
    const some = () =>
      [...NAMES.keys()]
        .filter(() => random() < 0.2)
        .map((variable) => ({ variable, state: any(), number: null, forced: random() < 0.5 }));
    const scenario = {
      findings: some(),
      baseline: seed % 2 ? some() : null,
      pinned: { variable: any(), state: any() },
    };
    const address = new URL(`file:///report.html#${linkOf(variables, scenario, usual)}`);
    assert.deepEqual(scenarioIn(wordsFor(variables), address.hash.slice(1), usual), { scenario, problems: [] });
  }
});

test("a link may be typed loosely", () => {
  const { scenario, problems } = scenarioIn(wordsFor(passengers), "sex=Female&&Age+in+years=18&Pclass=2.0&", usual);
  assert.deepEqual(problems, []);
  assert.equal(linkOf(passengers, scenario, usual), "Sex=female&Age%20in%20years=18&Pclass=2");
  assert.equal(scenario.findings[1].state, 0);
});

test("each fault in a link is told", () => {
  const link = "constructor=1&Sex&Pclass=4&Age in years=1e999&Age in years=&Sex=male&do:Sex=female&%=%";
  const { scenario, problems } = scenarioIn(wordsFor(passengers), link, usual);
  assert.equal(problems.length, 7);
  assert.deepEqual(scenario.findings, [{ variable: 0, state: 0, number: null, forced: true }]);
});
