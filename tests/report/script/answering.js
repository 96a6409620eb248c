// What a page would show for some links, without a browser. Reads {page, links, ranks} as JSON, and writes the same way.

import { readFileSync } from "node:fs";
import { cautionsOn } from "../../../src/howsure/report/explorer/script/engine/cautions.js";
import { Model } from "../../../src/howsure/report/explorer/script/engine/model.js";
import { Questions } from "../../../src/howsure/report/explorer/script/engine/questions.js";
import { scenarioIn } from "../../../src/howsure/report/explorer/script/scenario.js";
import { Words } from "../../../src/howsure/report/explorer/script/words.js";
import { finished } from "./networks.js";

const { page, links, ranks } = JSON.parse(readFileSync(0));
const model = await Model.of(page);
const [words, questions] = [new Words(model), new Questions(model)];

function* shown(link) {
  const { findings, baseline, pinned } = scenarioIn(words, link, page.pinned).scenario;
  const answer = yield* questions.answer(findings, [pinned.variable]);
  const every = yield* questions.answer(findings, null);
  const decision = page.choice && (yield* questions.decide(page.choice, findings));
  const ranked = ranks ? yield* questions.whatNext(pinned, findings, page.choice) : [];
  return {
    outcome: answer.chance(pinned.variable, pinned.state),
    bars: model.variables.flatMap(({ states, live }, at) =>
      live ? states.map((_, state) => every.chance(at, state)) : [],
    ),
    cautions: yield* cautionsOn(words, answer, pinned.variable),
    difference: baseline && questions.difference(pinned, answer, yield* questions.answer(baseline, [pinned.variable])),
    best: decision?.actions[decision.best].name,
    payoffs: decision?.actions.map(({ payoff, chanceBest }) => ({ ...payoff, chanceBest })),
    worths: ranked.map(({ variable, worth }) => [model.variables[variable].name, worth]),
  };
}

console.log(JSON.stringify(links.map((link) => finished(shown(link)))));
