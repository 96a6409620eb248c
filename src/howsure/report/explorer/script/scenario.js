// What the reader has chosen, and how it is written in a link: #Sex=female&do:Class=1&pin:Survived=1&vs:Sex=male

/** @import { Variable } from "./engine/model.js" */
/** @import { Words } from "./words.js" */

/**
 * @typedef {{variable: number, state: number}} Outcome
 * @typedef {Outcome & {number: number | null, forced: boolean, weights?: (number[] | null)[]}} Finding
 * A `forced` one is set by intervention. An action's may be a range or a distribution: `weights` on each refit's cells.
 * @typedef {{findings: Finding[], baseline: Finding[] | null, pinned: Outcome}} Scenario
 */

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
// Names are percent-encoded, so a colon in one is never taken for the end of a prefix.
const PART = /^(pin:|vs:do:|vs:|do:|)([^=]*)(?:=(.*))?$/s;

/** @param {string} text */
export function numberIn(text) {
  return DECIMAL.test(text.trim()) && Number.isFinite(Number(text)) ? Number(text) : null;
}

/**
 * The exact name, or else the only one that differs in case or spacing alone. -1 for none.
 * @param {string[]} names
 * @param {string} typed
 */
function placeOfName(names, typed) {
  if (names.includes(typed)) return names.indexOf(typed);
  const loose = (/** @type {string} */ text) =>
    String(numberIn(text) ?? text.replaceAll("+", " ").trim().toLowerCase());
  const near = names.filter((name) => loose(name) === loose(typed));
  return near.length === 1 ? names.indexOf(near[0]) : -1;
}

/**
 * @param {Variable} variable
 * @param {number} number
 */
export function binOf(variable, number) {
  return (variable.cuts ?? []).filter((cut) => cut < number).length;
}

/**
 * The state that a text names, or the number that it spells and the bin that holds it.
 * @param {Variable} variable
 * @param {string} text
 */
export function valueIn(variable, text) {
  const state = placeOfName(variable.states, text);
  const number = variable.cuts && numberIn(text);
  if (state >= 0) return { state, number: null };
  return number === null ? null : { state: binOf(variable, number), number };
}

/**
 * In the order of the variables, so that a scenario has one link.
 * @param {Finding[]} findings
 * @param {Finding} finding
 */
export function withFinding(findings, finding) {
  return [...without(findings, finding.variable), finding].sort((a, b) => a.variable - b.variable);
}

/**
 * @param {Finding[]} findings
 * @param {number} variable
 */
export function without(findings, variable) {
  return findings.filter((own) => own.variable !== variable);
}

/**
 * @param {Variable[]} variables
 * @param {Scenario} scenario
 * @param {Outcome} usual The outcome that the page opens with.
 */
export function linkOf(variables, { findings, baseline, pinned }, usual) {
  const pair = (/** @type {Outcome & {number?: number | null}} */ { variable, state, number }) =>
    [variables[variable].name, number ?? variables[variable].states[state]].map(percentEncoded).join("=");
  const part = (/** @type {Finding} */ own) => (own.forced ? "do:" : "") + pair(own);
  const parts = findings.map(part);
  if (baseline) parts.push(...(baseline.length ? baseline.map(part) : [""]).map((own) => `vs:${own}`));
  if (pinned.variable !== usual.variable || pinned.state !== usual.state) parts.push(`pin:${pair(pinned)}`);
  return parts.join("&");
}

/**
 * Brackets and a last full stop too, at which mail programs cut a link short.
 * @param {string | number} text
 */
function percentEncoded(text) {
  return encodeURIComponent(text).replace(/[()!'*]|\.$/g, (own) => `%${own.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** @param {string} text */
function percentDecoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a percent sign as someone typed it
  }
}

/**
 * What can't be used is left out, and each of `problems` says what.
 * @param {Words} words
 * @param {string} link What follows the "#".
 * @param {Outcome} usual
 */
export function scenarioIn(words, link, usual) {
  /** @type {Scenario} */
  const scenario = { findings: [], baseline: null, pinned: usual };
  const problems = [];
  for (const part of link.split("&").filter(Boolean)) {
    const [, prefix, name, value] = PART.exec(part) ?? [];
    const side = prefix.startsWith("vs:") ? "baseline" : "findings";
    scenario[side] ??= [];
    if (part === "vs:") continue;
    const found = findingIn(words, percentDecoded(name), value && percentDecoded(value));
    if (typeof found === "string") problems.push(words.text("leftOut", { problem: found }));
    else if (prefix === "pin:") scenario.pinned = { variable: found.variable, state: found.state };
    else {
      if (scenario[side].some((own) => own.variable === found.variable)) {
        problems.push(words.text("twice", { name: words.variables[found.variable].name }));
      }
      scenario[side] = withFinding(scenario[side], { ...found, forced: prefix.endsWith("do:") });
    }
  }
  return { scenario, problems };
}

/**
 * A text in place of the finding says what is wrong.
 * @param {Words} words
 * @param {string} name
 * @param {string | undefined} value
 */
function findingIn(words, name, value) {
  const { variables } = words;
  const names = variables.map((own) => own.name);
  const variable = placeOfName(names, name);
  if (variable < 0) return words.text("noVariable", { name });
  if (!variables[variable].live) return words.text("notLive", { name });
  const found = value === undefined ? null : valueIn(variables[variable], value);
  return found ? { variable, ...found } : words.text("noState", { name, value: value ?? "" });
}
