// The pieces that several views are made of.

import { fixture, h } from "./dom.js";
import { closingOf, stateOf } from "./filter.js";
import { changed, chosen, state } from "./state.js";
import { ago, capitalized, dateAndTime, requestOf } from "./words.js";

const ROWS_AT_ONCE = 50;
const COPIED_MILLIS = 3_000;

/**
 * The view's heading, which takes the focus after a link has led to it. The tab has it too.
 * @param {string} title
 * @param {Content} [mark] it goes before the title
 */
export function viewTitle(title, mark) {
  return h("h2.title", { tabindex: -1 }, mark && [mark, " "], title);
}

/**
 * "12m ago", with the time itself on hover.
 * @param {number} time
 */
export function briefMoment(time) {
  return h("time", { datetime: new Date(time).toISOString(), title: dateAndTime(time) }, ago(time));
}

/**
 * "2026-12-01 10:05:06 CET (12m ago)", with the log's UTC on hover.
 * @param {number} time
 */
export function moment(time, isFine = false) {
  const datetime = new Date(time).toISOString();
  const passed = h("span.faint.whole", {}, `(${ago(time)})`);
  return h("time", { datetime, title: datetime }, dateAndTime(time, isFine), " ", passed);
}

/** @param {(false | null | undefined | [label: string, content: Content])[]} rows */
export function definitions(rows) {
  const row = (/** @type {[string, Content]} */ [label, content]) =>
    h("div", { key: label }, h("dt", {}, label), h("dd", {}, content));
  return h(
    "dl",
    {},
    rows.map((it) => it && row(it)),
  );
}

/**
 * @param {Load} load
 * @param {number | null} openedAt
 * @param {Finding[]} findings
 */
export function milestones({ span, hasKnownStart }, openedAt, findings) {
  /** @type {[string, number | null | undefined][]} */
  const times = [
    [hasKnownStart ? "Since" : "At least since", span?.[0]],
    ["Opened", openedAt],
    [`Last ${requestOf(findings)}`, span?.[1]],
    [capitalized(stateOf(findings)), closingOf(findings)],
  ];
  const known = times.map(([label, time]) => typeof time === "number" && [label, moment(time)]);
  return h("div.milestones", {}, definitions(/** @type {[string, Content][]} */ (known)));
}

/** @param {Load} it */
export function loadOf({ load }) {
  const title = "Measured over the last few minutes, or the last repeats of a slower loop";
  const rates = load.map((rate) => h("li", {}, rate));
  return load.length > 0 && h("ul.load", { title }, h("li.faint", {}, "Load lately"), rates);
}

/**
 * The severity while any of the findings is open, and then what became of them.
 * @param {Incident} incident
 * @param {Finding[]} findings
 */
export function badge({ level, severity }, findings) {
  const state = stateOf(findings);
  const [look, word] = state === "open" ? [level, severity] : [state, state];
  return h(`span.badge.${look}`, { key: "badge" }, word);
}

/**
 * A section that stays as its reader left it. Its content is made only while it is open.
 * @param {string} key
 * @param {Content} summary
 * @param {() => Content} content
 */
export function fold(key, summary, content, isOpenAtFirst = false) {
  const open = state.folds.get(key) ?? isOpenAtFirst;
  state.folds.set(key, open);
  const onclick = (/** @type {Event} */ event) => {
    event.preventDefault();
    state.folds.set(key, !open);
    chosen();
  };
  return h("details", { key, open }, h("summary", { onclick }, summary), open && content());
}

/**
 * The first rows of a list, and a button for more.
 * @template Row
 * @param {string} list
 * @param {Row[]} rows
 * @param {(row: Row, place: number) => Content} show
 */
export function paged(list, rows, show) {
  const length = state.lengths.get(list) ?? ROWS_AT_ONCE;
  const onclick = (/** @type {{target: Element}} */ { target }) => {
    const shown = target.previousElementSibling;
    state.lengths.set(list, 2 * length);
    chosen();
    shown?.children[length]?.querySelector(/** @type {"a"} */ ("a, summary"))?.focus();
  };
  const more = `Show more (${(rows.length - length).toLocaleString("en")} are left)`;
  const rest = rows.length > length && h("button.more", { onclick }, more);
  return [h("ul.rows", {}, rows.slice(0, length).map(show)), rest];
}

/**
 * @param {string} key
 * @param {string} label
 * @param {string} text
 */
export function copyButton(key, label, text) {
  const onclick = async () => {
    const outcome = (await copy(text)) ? "Copied" : "The browser refused";
    state.copied = { key, outcome };
    fixture("announcer").textContent = outcome;
    changed();
    setTimeout(() => {
      [state.copied, fixture("announcer").textContent] = [undefined, ""];
      changed();
    }, COPIED_MILLIS);
  };
  return h("button.copy", { onclick }, state.copied?.key === key ? state.copied.outcome : label);
}

/** @param {string} text */
async function copy(text) {
  if (isSecureContext)
    return navigator.clipboard.writeText(text).then(
      () => true,
      () => false,
    );
  // Over plain HTTP there is only the older way.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  return document.execCommand("copy");
}

/** The pixels that a chart can count on, inside a card's padding. */
export function chartWidth() {
  const view = fixture("view").clientWidth;
  return view - (view < 600 ? 28 : 44);
}
