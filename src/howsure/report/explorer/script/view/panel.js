// The pinned outcome in words, with the findings, the comparison, the best action and what to observe next.
// Each statement names its scenario, since it may be read beside others, or on paper.

import { hasWidth } from "../digits.js";
import { all, bar, button, caution, element, one, paragraph, refill } from "./dom.js";

/** @import { Estimate } from "../engine/intervals.js" */
/** @import { Questions } from "../engine/questions.js" */
/** @import { Finding, Scenario } from "../scenario.js" */
/** @import { Explorer } from "./explorer.js" */

/**
 * @template {keyof Questions} Name
 * @typedef {Questions[Name] extends (...given: any) => Generator<any, infer Result, void> ? Result : never} ResultOf
 */

const MOST_SUGGESTIONS = 3;

/**
 * @param {string} text
 * @param {object} [numbers] Those behind it, unrounded.
 */
function bold(text, numbers) {
  return element("b", numbers ? { "data-estimate": JSON.stringify(numbers) } : {}, text);
}

export class Panel {
  #variable = /** @type {HTMLSelectElement} */ (one("#pinned-variable"));
  #state = /** @type {HTMLSelectElement} */ (one("#pinned-state"));

  /** @param {Explorer} explorer */
  constructor(explorer) {
    this.explorer = explorer;
    this.words = explorer.words;
    for (const [variable, { name, live }] of explorer.model.variables.entries()) {
      if (live) this.#variable.add(new Option(name, String(variable)));
    }
    this.#variable.addEventListener("change", () => explorer.pinVariable(Number(this.#variable.value)));
    this.#state.addEventListener("change", () => {
      explorer.change({ pinned: { variable: Number(this.#variable.value), state: this.#state.selectedIndex } });
    });
  }

  /** @param {Scenario} scenario */
  showScenario({ findings, baseline, pinned }) {
    const { explorer, words } = this;
    this.#variable.value = String(pinned.variable);
    this.#state.replaceChildren(...words.variables[pinned.variable].labels.map((label) => new Option(label)));
    this.#state.selectedIndex = pinned.state;
    const clear = button({ class: "on-screen" }, () => explorer.change({ findings: [] }), words.text("clearAll"));
    const list = element("ul", {}, ...findings.map((finding) => this.#finding(finding)));
    refill(one("#findings"), ...(findings.length ? [list, clear] : [paragraph(words.text("noFindings"))]));
    const keep = () => explorer.change({ baseline: explorer.scenario.findings });
    const stop = () => explorer.change({ baseline: null });
    refill(
      one("#comparing"),
      button({ "data-key": "keep" }, keep, words.text(baseline ? "keepInstead" : "keep")),
      baseline ? button({ "data-key": "keep" }, stop, words.text("stopComparing")) : "",
    );
    one("#compare").classList.toggle("on-screen", !baseline);
    for (const part of all("#sentence, #cautions, #comparison, #decision, #next, #brief > span"))
      part.classList.add("stale");
    if (!baseline) refill(one("#comparison"));
  }

  /** @param {Finding} finding */
  #finding(finding) {
    const [{ explorer, words }, { variable, forced }] = [this, finding];
    const [{ name }, verb] = [words.variables[variable], forced ? "observe" : "intervene"];
    const turn = {
      "data-key": `turn-${variable}`,
      class: "on-screen",
      "aria-label": words.text(`${verb}One`, { name }),
    };
    const clear = { class: "on-screen", "aria-label": words.text("clearOne", { name }) };
    return element(
      "li",
      {},
      element("span", {}, words.clause(finding)),
      button(turn, () => explorer.force(variable, !forced), words.text(verb)),
      button(clear, () => explorer.clear(variable), words.text("clear")),
    );
  }

  /**
   * @param {Scenario} scenario
   * @param {Estimate | string} estimate A text says why there is none.
   */
  showOutcome({ findings, pinned }, estimate) {
    const { words } = this;
    if (typeof estimate === "string") {
      refill(one("#sentence"), caution(estimate));
      refill(one("#brief-chance"), estimate);
    } else {
      const values = () => ({
        when: words.when(findings),
        findings: words.text(["countNone", "countOne"][findings.length] ?? "countMany", {
          count: String(findings.length),
        }),
        outcome: words.clause(pinned),
        chance: bold(words.digits.chance(estimate), estimate),
        interval: words.range(estimate, "withInterval"),
      });
      refill(one("#sentence"), paragraph(...words.parts("outcome", values())), bar(estimate));
      refill(one("#brief-chance"), ...words.parts("brief", values()));
    }
    one("#spoken").textContent = one("#sentence").textContent;
  }

  /** @param {string[]} cautions */
  showCautions(cautions) {
    refill(one("#cautions"), ...cautions.map(caution));
    const values = { caution: cautions[0]?.replace(/\. .*/s, "."), count: String(cautions.length - 1) };
    refill(
      one("#brief-caution"),
      cautions.length ? this.words.text(cautions.length > 1 ? "briefCautions" : "briefCaution", values) : "",
    );
  }

  /**
   * @param {Scenario} scenario
   * @param {{now: Estimate, before: Estimate, difference: Estimate, cautions: string[]} | string} found
   * With the kept scenario's cautions. A text says why there is no comparison.
   */
  showComparison({ findings, baseline, pinned }, found) {
    if (typeof found === "string") return refill(one("#comparison"), caution(found));
    const [{ words }, { now, before, difference, cautions }] = [this, found];
    const side = (/** @type {string} */ key, /** @type {Finding[]} */ given, /** @type {Estimate} */ estimate) => {
      const values = {
        when: words.when(given),
        chance: bold(words.digits.chance(estimate)),
        interval: words.range(estimate, "inBrackets"),
      };
      return [paragraph(...words.parts(key, values)), bar(estimate)];
    };
    const [points, ...ends] = words.digits.points(difference);
    const gap = {
      difference: bold(words.text("points", { points }), difference),
      interval: words.range(difference, "withInterval", ends),
      verdict: words.text(this.#verdict(difference, points)),
    };
    refill(
      one("#comparison"),
      paragraph(words.text("comparing", { outcome: words.clause(pinned) })),
      ...side("current", findings, now),
      ...side("kept", baseline ?? [], before),
      ...cautions.map(caution),
      paragraph(...words.parts("difference", gap)),
    );
  }

  /**
   * @param {Estimate} difference
   * @param {string} points
   */
  #verdict(difference, points) {
    if (points === "0" && !hasWidth(difference)) return "same";
    if (!this.explorer.model.drawn.length) return "noTelling";
    return difference.low > 0 ? "higher" : difference.high < 0 ? "lower" : "unsettled";
  }

  /**
   * @param {Scenario} scenario
   * @param {NonNullable<ResultOf<"decide">> | string} found A text says why there is no choice.
   */
  showDecision({ findings }, found) {
    if (typeof found === "string") {
      refill(one("#brief-action"));
      return refill(one("#decision"), paragraph(found));
    }
    const [{ words }, { name, chanceBest }] = [this, found.actions[found.best]];
    const isUnclear = chanceBest < this.explorer.model.rules.settled;
    const values = () => ({
      when: words.when(findings),
      action: bold(name),
      chance: chanceBest > 0.99 ? words.text("nearlySure") : words.digits.percent(chanceBest || 0),
    });
    const lines = found.actions.map(({ name, payoff, chanceBest }) => {
      const [value, ...ends] = words.digits.amounts(payoff);
      const values = {
        action: name,
        payoff: bold(value, { ...payoff, chanceBest }),
        interval: words.range(payoff, "inBrackets", ends),
      };
      return element("li", {}, ...words.parts("action", values));
    });
    const verdict = words.parts(
      Number.isNaN(chanceBest) ? "bestAlone" : isUnclear ? "bestUnclear" : "bestClear",
      values(),
    );
    refill(one("#decision"), paragraph(...verdict, " ", words.text("expected")), element("ul", {}, ...lines));
    refill(one("#brief-action"), ...words.parts(isUnclear ? "briefUnclear" : "briefBest", values()));
  }

  /**
   * @param {Scenario} scenario
   * @param {ResultOf<"whatNext"> | string} ranked A text says why there is no ranking.
   * @param {boolean} byPayoff
   */
  showNext({ findings, pinned }, ranked, byPayoff = false) {
    if (typeof ranked === "string") return refill(one("#next"), paragraph(ranked));
    const { words, explorer } = this;
    const telling = ranked.filter(({ tells }) => tells).slice(0, MOST_SUGGESTIONS);
    const lines = telling.map(({ variable, worth, least, most, hasRare }) => {
      const [low, high] = words.digits.chanceEnds({ value: most, low: least, high: most });
      const name = button({ class: "name" }, () => explorer.goTo(variable), words.variables[variable].name);
      const swing = words.parts(hasRare ? "nextOrFurther" : "next", { name, least: low, most: high });
      const gain = byPayoff ? words.text("worth", { gain: words.digits.amount(Number(worth.toPrecision(2))) }) : "";
      return element("li", { "data-worth": String(worth) }, ...swing, gain);
    });
    const mayGoFurther = ranked.some(({ variable, hasRare }) => hasRare || words.variables[variable].range);
    const none = byPayoff ? (mayGoFurther ? "nothingUsualChanges" : "nothingChanges") : "nothingMoves";
    const start = words.text(lines.length ? "nextIntro" : none, {
      when: words.when(findings),
      outcome: words.clause(pinned),
    });
    refill(one("#next"), paragraph(start), lines.length ? element("ol", {}, ...lines) : "");
  }
}
