// Holds the scenario, keeps it in the address, and brings every view up to date.

import { cautionsOn, questionCautions } from "../engine/cautions.js";
import { Questions } from "../engine/questions.js";
import { binOf, linkOf, scenarioIn, withFinding, without } from "../scenario.js";
import { inSlices } from "../slices.js";
import { all, element, one, refill } from "./dom.js";
import { List } from "./list.js";
import { Panel } from "./panel.js";
import { Picture } from "./picture.js";

/** @import { Answer } from "../engine/answer.js" */
/** @import { Model } from "../engine/model.js" */
/** @import { Choice } from "../engine/questions.js" */
/** @import { Finding, Outcome, Scenario } from "../scenario.js" */
/** @import { Work } from "../slices.js" */

/** @typedef {{pinned: Outcome, choice: Choice | null}} Opening */

const FRAMED = location.protocol === "about:"; // a notebook's frame has no address of its own
const ROOMY_PICTURE = 850; // the pixels beside the outcome on a laptop
const LEGIBLE_SCALE = 0.45; // a picture that must shrink further starts out as the list

export class Explorer {
  #root = one("#explore");
  #intervene = /** @type {HTMLInputElement} */ (one("#intervene"));
  #turn = 0;

  /**
   * @param {Model} model
   * @param {Opening} opening
   */
  constructor(model, { pinned, choice }) {
    this.model = model;
    this.usual = pinned;
    this.choice = choice;
    this.questions = new Questions(model);
    /** @type {Scenario} */
    this.scenario = { findings: [], baseline: null, pinned };
    this.panel = new Panel(model, this);
    this.list = new List(model, this);
    this.picture = one("figure [data-state]") ? new Picture(one("figure"), model, this) : null;
    this.views = this.picture ? [this.list, this.picture] : [this.list];
    for (const own of all(".needs-script")) own.hidden = false;
    this.#root.classList.toggle("sure-model", !model.uncertain);
    this.#root.classList.toggle("framed", FRAMED);
    this.#offerViews();
    this.#intervene.addEventListener("change", () => {
      this.change({ findings: this.scenario.findings.map((own) => ({ ...own, forced: this.#intervene.checked })) });
    });
    addEventListener("hashchange", () => this.#followLink());
    this.#followLink();
    if (location.hash.includes("=")) this.#root.scrollIntoView();
  }

  #offerViews() {
    one("#views").hidden = !this.picture;
    for (const own of all("#views button"))
      own.addEventListener("click", () => this.showView(own.dataset.view === "list"));
    if (!this.picture) return this.showView(true);
    one("#picture-view").append(...all(".live-picture"));
    for (const own of all(".without-script")) own.remove();
    one("#picture-view").before(element("span", { id: "picture" }));
    this.showView(false);
    const fullWidth = Number(one("figure svg").getAttribute("width"));
    one(".explorer").classList.toggle("wide", fullWidth > ROOMY_PICTURE);
    this.showView(
      one("#picture-view").clientWidth < LEGIBLE_SCALE * fullWidth || matchMedia("(max-width: 36rem)").matches,
    );
  }

  /** @param {boolean} list */
  showView(list) {
    one("#list-view").hidden = !list;
    one("#picture-view").hidden = list;
    for (const own of all("#views button"))
      own.setAttribute("aria-pressed", String((own.dataset.view === "list") === list));
  }

  /** @param {number} variable */
  goTo(variable) {
    if (!one("#picture-view").hidden && this.picture?.goTo(variable)) return;
    this.showView(true);
    this.list.goTo(variable);
  }

  #followLink() {
    const link = location.hash.slice(1);
    this.open(link && document.getElementById(link) ? "" : link, false);
  }

  /**
   * @param {string} link
   * @param {boolean} record Whether it is new to the browser's history.
   */
  open(link, record) {
    const { scenario, problems } = scenarioIn(this.model.variables, link, this.usual);
    if (record) this.change(scenario);
    else this.#show(scenario, problems);
    if (!scenario.findings.length) this.#intervene.checked = false;
  }

  /** @param {Partial<Scenario>} changes */
  change(changes) {
    const scenario = { ...this.scenario, ...changes };
    const link = linkOf(this.model.variables, scenario, this.usual);
    if (!FRAMED && link !== location.hash.slice(1)) history.pushState(null, "", `#${link}`);
    this.#show(scenario, []);
  }

  /** @param {Finding} finding */
  add(finding) {
    this.change({ findings: withFinding(this.scenario.findings, finding) });
  }

  /** @param {number} variable */
  clear(variable) {
    this.change({ findings: without(this.scenario.findings, variable) });
  }

  /**
   * @param {number} variable
   * @param {number} state
   * @param {number | null} number
   */
  #choose(variable, state, number) {
    const forced = this.scenario.findings.find((own) => own.variable === variable)?.forced ?? this.#intervene.checked;
    this.add({ variable, state, number, forced });
  }

  /**
   * @param {number} variable
   * @param {number} state
   */
  toggle(variable, state) {
    if (this.scenario.findings.some((own) => own.variable === variable && own.state === state)) this.clear(variable);
    else this.#choose(variable, state, null);
  }

  /**
   * @param {number} variable
   * @param {number | null} number
   */
  type(variable, number) {
    if (number === null) this.clear(variable);
    else this.#choose(variable, binOf(this.model.variables[variable], number), number);
  }

  /** @param {number} variable */
  pinVariable(variable) {
    const state = variable === this.usual.variable ? this.usual.state : this.model.variables[variable].event;
    this.change({ pinned: { variable, state } });
  }

  /**
   * @param {Scenario} scenario
   * @param {string[]} problems
   * @returns {Promise<void>}
   */
  async #show(scenario, problems) {
    const turn = ++this.#turn;
    const { confounded, quoted } = this.model.caveats;
    const asked = [...scenario.findings, ...(scenario.baseline ?? [])];
    const refused = asked.filter((own) => own.forced && confounded.includes(own.variable));
    if (refused.length) {
      const findings = scenario.findings.filter((own) => !refused.includes(own));
      const baseline = scenario.baseline?.some((own) => refused.includes(own)) ? null : scenario.baseline;
      const problem = `A hidden cause bears on ${quoted[refused[0].variable]}, so this page can’t tell what setting it does.`;
      return this.#show({ ...scenario, findings, baseline }, [...problems, problem]);
    }
    this.scenario = scenario;
    const kinds = new Set(scenario.findings.map((own) => own.forced));
    if (kinds.size === 1) this.#intervene.checked = kinds.has(true);
    refill(one("#problems"), ...problems.map((own) => element("p", { class: "hs-caution" }, own)));
    for (const view of [this.panel, ...this.views]) view.showScenario(scenario);
    this.#root.dataset.phase = "started";
    await inSlices(this.#work(scenario), () => turn === this.#turn);
  }

  /**
   * The quickest results come first, and each is shown as soon as it is ready.
   * @param {Scenario} scenario
   * @returns {Work<void>}
   */
  *#work(scenario) {
    const { findings, baseline, pinned } = scenario;
    const answer = yield* this.questions.answer(findings);
    const drawing = this.model.uncertain && answer.possible;
    yield* this.#showChances(scenario, answer, !drawing);
    this.#root.dataset.phase = "values";
    if (drawing) {
      yield true;
      yield* answer.draw();
      yield* this.#showChances(scenario, answer, true);
    }
    this.#root.dataset.phase = "intervals";
    yield true;
    this.panel.showCautions(answer.possible ? yield* this.#cautions(scenario, answer) : []);
    if (baseline) this.panel.showComparison(baseline, yield* this.questions.compare(pinned, findings, baseline));
    yield* this.#advise(scenario, answer);
    this.#root.dataset.phase = "done";
  }

  /**
   * A comparison also rests on the kept scenario, and a choice on what each action sets.
   * @param {Scenario} scenario
   * @param {Answer} answer
   * @returns {Work<string[]>}
   */
  *#cautions({ findings, baseline, pinned }, answer) {
    const { model, choice } = this;
    const found = yield* cautionsOn(answer, pinned.variable);
    if (baseline) found.push(...questionCautions(model, baseline, pinned.variable));
    const acted = choice?.actions.flatMap(({ sets }) =>
      questionCautions(model, sets.reduce(withFinding, findings), choice.target),
    );
    return [...new Set([...found, ...(acted ?? [])])];
  }

  /**
   * @param {Scenario} scenario
   * @param {Answer} answer
   * @param {boolean} final
   * @returns {Work<void>}
   */
  *#showChances(scenario, answer, final) {
    const estimates = [];
    for (const state of answer.possible ? answer.values.keys() : []) {
      estimates.push(answer.chance(state));
      yield;
    }
    for (const view of this.views) view.showChances(estimates);
    const { variable, state } = scenario.pinned;
    const how = answer.sampled ? "impossible, or too rare for this page to work out" : "impossible by this model";
    const excuse = `What you have chosen is ${how}. Clear a finding.`;
    this.panel.showOutcome(scenario, estimates[this.model.starts[variable] + state] ?? excuse, final);
  }

  /**
   * @param {Scenario} scenario
   * @param {Answer} answer
   * @returns {Work<void>}
   */
  *#advise({ findings, pinned }, answer) {
    const { choice, panel } = this;
    const late = findings.find((own) => !own.forced && choice?.consequences.includes(own.variable));
    const name = late && this.model.variables[late.variable].name;
    if (late) panel.showDecision(`An action may change ${name}, so that can’t be known before choosing. Clear it.`);
    else if (choice && !answer.possible) panel.showDecision("There is none while the findings are impossible.");
    else if (choice) panel.showDecision(yield* this.questions.decide(choice, findings));
    const paying = choice?.target === pinned.variable && !late ? choice : null;
    if (!answer.possible) panel.showNext("Nothing, while the findings are impossible.");
    else if (findings.some((own) => own.variable === pinned.variable))
      panel.showNext("Nothing: the outcome is among the findings.");
    else panel.showNext(yield* this.questions.whatNext(pinned, findings, paying), paying !== null);
  }
}
