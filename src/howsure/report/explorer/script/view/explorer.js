// Holds the scenario, keeps it in the address, and brings every view up to date.

import { cautionsOn, reachOf } from "../engine/cautions.js";
import { Questions } from "../engine/questions.js";
import { binOf, linkOf, scenarioIn, withFinding, without } from "../scenario.js";
import { Runner } from "../slices.js";
import { Words } from "../words.js";
import { all, caution, element, one, refill } from "./dom.js";
import { List } from "./list.js";
import { isFramed, recordStep } from "./page.js";
import { Panel } from "./panel.js";
import { Picture } from "./picture.js";
import { Pointer } from "./pointer.js";

/** @import { Answer } from "../engine/answer.js" */
/** @import { Estimate } from "../engine/intervals.js" */
/** @import { Model } from "../engine/model.js" */
/** @import { Choice } from "../engine/choice.js" */
/** @import { Outcome, Scenario } from "../scenario.js" */
/** @import { Work } from "../slices.js" */

/** @typedef {{pinned: Outcome, choice: Choice | null}} Opening */

const ROOMY_PICTURE = 850; // the pixels beside the outcome on a laptop
const LEGIBLE_SCALE = 0.45; // a picture that must shrink further starts out as the list

export class Explorer {
  #root = one("#explore");
  /** Whether the next choice is an intervention. It lags the switch, so that a number typed before a click is not. */
  #intervening = false;
  pointer = new Pointer();
  #runner = new Runner(() => new Promise((resume) => this.pointer.whenReleased(resume)));

  /**
   * @param {Model} model
   * @param {Opening} opening
   */
  constructor(model, { pinned, choice }) {
    this.model = model;
    this.usual = pinned;
    this.choice = choice;
    this.words = new Words(model);
    this.questions = new Questions(model);
    /** @type {Scenario} */
    this.scenario = { findings: [], baseline: null, pinned };
    this.panel = new Panel(this);
    this.list = new List(this);
    this.picture = one("figure [data-state]") ? new Picture(one("figure"), this) : null;
    for (const part of all(".needs-script")) part.hidden = false;
    this.#root.classList.toggle("framed", isFramed());
    this.#offerViews();
    const toggle = /** @type {HTMLInputElement} */ (one("#intervene"));
    toggle.addEventListener("change", () => {
      this.#intervening = toggle.checked;
    });
    addEventListener("beforeprint", () => this.#runner.advance(Infinity));
    addEventListener("hashchange", () => this.#followAddress(false));
    this.#followAddress(location.hash.includes("="));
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
    one("#list-view").classList.toggle("off-screen", !list);
    one("#picture-view").classList.toggle("off-screen", list);
    for (const own of all("#views button"))
      own.setAttribute("aria-pressed", String((own.dataset.view === "list") === list));
  }

  /** @param {number} variable */
  goTo(variable) {
    recordStep();
    if (!one("#picture-view").matches(".off-screen") && this.picture?.goTo(variable)) return;
    this.showView(true);
    this.list.goTo(variable);
  }

  /** @param {boolean} land Whether to bring the answer into view. */
  #followAddress(land) {
    const link = location.hash.slice(1);
    const { scenario, problems } = scenarioIn(
      this.words,
      link && document.getElementById(link) ? "" : link,
      this.usual,
    );
    this.#show(scenario, problems, land);
  }

  /** Follow a link in the report. @param {string} link */
  visit(link) {
    const { scenario, problems } = scenarioIn(this.words, link, this.usual);
    recordStep(linkOf(this.model.variables, scenario, this.usual));
    this.#show(scenario, problems, true);
    one(scenario.baseline ? "#compare" : "#outcome").focus({ preventScroll: true });
  }

  /** @param {Partial<Scenario>} changes */
  change(changes) {
    const scenario = { ...this.scenario, ...changes };
    const link = linkOf(this.model.variables, scenario, this.usual);
    if (link !== location.hash.slice(1)) recordStep(link);
    this.#show(scenario, [], false);
  }

  /** @param {number} variable */
  clear(variable) {
    this.change({ findings: without(this.scenario.findings, variable) });
  }

  /**
   * @param {number} variable
   * @param {boolean} forced
   */
  force(variable, forced) {
    this.change({
      findings: this.scenario.findings.map((own) => (own.variable === variable ? { ...own, forced } : own)),
    });
  }

  /**
   * @param {number} variable
   * @param {number} state
   * @param {number | null} number
   */
  #choose(variable, state, number) {
    const { findings } = this.scenario;
    const forced = this.#intervening || findings.some((own) => own.variable === variable && own.forced);
    this.change({ findings: withFinding(findings, { variable, state, number, forced }) });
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
   * @param {boolean} land
   * @returns {void}
   */
  #show(scenario, problems, land) {
    const [{ words }, { confounded, mostNamed }] = [this, this.model.rules.caveats];
    const asked = [...scenario.findings, ...(scenario.baseline ?? [])];
    const refused = asked.filter((own) => own.forced && confounded.includes(own.variable));
    if (refused.length) {
      const findings = scenario.findings.filter((own) => !refused.includes(own));
      const baseline = scenario.baseline?.some((own) => refused.includes(own)) ? null : scenario.baseline;
      const problem = words.text("confounded", { name: words.names([refused[0].variable]) });
      this.#show({ ...scenario, findings, baseline }, [...problems, problem], land);
      return;
    }
    this.scenario = scenario;
    refill(one("#problems"), ...problems.map(caution));
    const { forced, unshown } = reachOf(this.model, scenario.findings);
    const uncut = words.text("uncut", { names: words.names(unshown, mostNamed), causes: words.names(forced) });
    refill(one("#uncut"), unshown.length ? caution(uncut) : "");
    this.panel.showScenario(scenario);
    this.list.showScenario(scenario);
    this.picture?.showScenario(scenario, unshown);
    this.#root.dataset.phase = "started";
    const subject = land ? one(problems.length ? "#problems" : scenario.baseline ? "#compare" : "#outcome") : null;
    this.#landOn(subject);
    this.#runner.start(this.#work(scenario, subject));
  }

  /** @param {HTMLElement | null} subject */
  #landOn(subject) {
    if (!subject) return;
    const isBeside = getComputedStyle(one("#outcome")).position === "sticky";
    this.#root.scrollIntoView();
    subject.scrollIntoView({ block: isBeside ? "nearest" : "start" });
  }

  /**
   * The outcome comes first, and each result is shown as soon as it is ready.
   * @param {Scenario} scenario
   * @param {HTMLElement | null} subject Of a link, which is landed on again once all above it has its size.
   * @returns {Work<void>}
   */
  *#work(scenario, subject) {
    const [{ findings, baseline, pinned }, { panel }] = [scenario, this];
    const answer = yield* this.questions.answer(findings, [pinned.variable]);
    const outcome = answer.possible ? answer.chance(pinned.variable, pinned.state) : yield* this.#whyImpossible(answer);
    const cautions = answer.possible ? yield* cautionsOn(this.words, answer, pinned.variable) : [];
    panel.showOutcome(scenario, outcome);
    panel.showCautions(cautions);
    const late = findings.find((own) => !own.forced && this.choice?.consequences.includes(own.variable));
    if (this.choice) {
      const found = yield* this.#decision(this.choice, answer, late?.variable);
      panel.showDecision(scenario, found);
      for (const action of typeof found === "string" ? [] : found.actions) {
        if (action.answer !== answer)
          cautions.push(...(yield* cautionsOn(this.words, action.answer, this.choice.target)));
      }
      panel.showCautions([...new Set(cautions)]);
    }
    if (baseline) panel.showComparison(scenario, yield* this.#comparison(scenario, answer));
    this.#landOn(subject);
    const estimates = answer.possible ? yield* this.#everyChance(answer, pinned.variable) : [];
    for (const view of [this.list, this.picture]) view?.showChances(estimates);
    this.#root.dataset.phase = "chances";
    const paying = this.choice?.target === pinned.variable && !late ? this.choice : null;
    if (!answer.possible) panel.showNext(scenario, this.words.text("whileImpossible"));
    else if (findings.some((own) => own.variable === pinned.variable))
      panel.showNext(scenario, this.words.text("outcomeKnown"));
    else panel.showNext(scenario, yield* this.questions.whatNext(pinned, findings, paying), paying !== null);
    this.#root.dataset.phase = "done";
  }

  /**
   * @param {Answer} answer
   * @returns {Work<string>}
   */
  *#whyImpossible({ findings, isSampled }) {
    const clashing = yield* this.questions.clashing(findings);
    const key = isSampled ? "tooRare" : clashing.length > 1 ? "impossibleMany" : "impossibleOne";
    return this.words.text(key, { findings: this.words.clauses(clashing) });
  }

  /**
   * The outcome's bars are those of its own answer, so that the two never differ in a last digit.
   * @param {Answer} answer
   * @param {number} target
   * @returns {Work<Estimate[][]>}
   */
  *#everyChance(answer, target) {
    const every = yield* this.questions.answer(answer.findings, null);
    const estimates = [];
    for (const [variable, { live, states }] of this.model.variables.entries()) {
      const source = variable === target ? answer : every;
      estimates.push(live && source.possible ? states.map((_, state) => source.chance(variable, state)) : []);
      yield;
    }
    return estimates;
  }

  /**
   * @param {Choice} choice
   * @param {Answer} answer
   * @param {number | undefined} late A finding that an action may change.
   */
  *#decision(choice, { findings, possible }, late) {
    if (late !== undefined) return this.words.text("tooLate", { name: this.words.names([late]) });
    if (!possible) return this.words.text("whileImpossible");
    return (yield* this.questions.decide(choice, findings)) ?? this.words.text("actionImpossible");
  }

  /**
   * @param {Scenario} scenario
   * @param {Answer} answer
   */
  *#comparison({ baseline, pinned }, answer) {
    if (!answer.possible) return this.words.text("whileImpossible");
    const kept = yield* this.questions.answer(baseline ?? [], [pinned.variable]);
    if (!kept.possible) return this.words.text("keptImpossible", { why: yield* this.#whyImpossible(kept) });
    const { always, byTarget } = this.model.rules.caveats;
    const general = [...always, ...byTarget[pinned.variable]];
    return {
      now: answer.chance(pinned.variable, pinned.state),
      before: kept.chance(pinned.variable, pinned.state),
      difference: this.questions.difference(pinned, answer, kept),
      cautions: (yield* cautionsOn(this.words, kept, pinned.variable)).filter((own) => !general.includes(own)),
    };
  }
}
