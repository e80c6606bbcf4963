// A lane for each writer and a mark for each write, with what the chosen one changed.

import { h } from "./dom.js";
import { chartWidth, moment } from "./parts.js";
import { chosen, state } from "./state.js";
import { counted, roughly, timeOfDay } from "./words.js";

/** These three are in `charts.css` too. */
const LANE_HEIGHT = 54;
const RAIL_HEIGHT = 37;
const MARK_WIDTH = 28;
/** Between marks in different lanes, so that their order shows. */
const LEAST_STEP = 9;
const COLOURS = 4;

/** @type {Record<Action, {sign: string, means: string}>} */
export const ACTIONS = {
  created: { sign: "+", means: "created" },
  updated: { sign: "", means: "updated" },
  deleted: { sign: "×", means: "deleted" },
  unstored: { sign: "=", means: "accepted, but not stored" },
  rejected: { sign: "!", means: "rejected" },
  completed: { sign: "✓", means: "completed" },
  failed: { sign: "!", means: "failed" },
  orphaned: { sign: "?", means: "orphaned" },
};

/**
 * Choosing a write stops the timeline, as a hot loop would push that write out within seconds.
 * @param {Finding} finding
 * @param {Write[]} latest
 */
export function timeline({ id, field }, latest) {
  const paused = state.chosenWrites.get(id);
  const all = paused?.writes ?? latest;
  const width = chartWidth() - MARK_WIDTH;
  const first = all.findIndex((_, n) => (spread(all.slice(n), () => 0).at(-1) ?? 0) <= width);
  const [writes, place] = [all.slice(first), Math.max(paused?.place ?? all.length - 1, first)];
  const lanes = [...new Set(writes.map((write) => write.lane))].sort();
  const tags = tagsOf(all);
  const marks = positions(writes, width).map((x, n) => ({
    x: (100 * x) / width,
    lane: lanes.indexOf(writes[n].lane),
  }));

  const mark = (/** @type {Write} */ write, /** @type {number} */ n) => {
    const onchange = () => {
      state.chosenWrites.set(id, { writes: all, place: first + n });
      chosen();
    };
    const what = write.value === null ? ACTIONS[write.action].means : `${field} is ${write.value}`;
    const label = `${timeOfDay(write.at, true)}, ${write.lane}: ${what}`;
    const { x, lane } = marks[n];
    return h(
      `label.mark.${write.action}.c${lane % COLOURS}`,
      { key: n, title: label, style: `left: ${x}%; top: ${railOf(lane)}px` },
      h("input", {
        type: "radio",
        name: id,
        checked: first + n === place,
        "aria-label": label,
        onchange,
      }),
      h("span", {}, tags.get(write.value) ?? ACTIONS[write.action].sign),
    );
  };
  const path = marks.map(({ x, lane }) => `${x},${railOf(lane)}`).join(" ");
  const viewBox = `0 0 100 ${lanes.length * LANE_HEIGHT}`;
  const turns = h(
    "svg",
    { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path", { d: `M${path}` }),
  );
  return h(
    "figure.timeline",
    {},
    timelineCaption(id, writes.length, field),
    h(
      "div.lanes",
      {},
      lanes.map((lane, n) =>
        h(`div.lane.c${n % COLOURS}`, { key: lane }, h("span", { title: lane }, lane)),
      ),
      h("div.marks", { role: "radiogroup", "aria-label": "Writes" }, turns, writes.map(mark)),
    ),
    timeAxis(writes[0].at, writes[writes.length - 1].at),
    legend(writes, all, tags),
    writeDiff(all[place], field),
  );
}

/** @param {number} lane */
function railOf(lane) {
  return lane * LANE_HEIGHT + RAIL_HEIGHT;
}

/**
 * By time, but moved apart as far as it takes for each mark to be read and touched.
 * @param {Write[]} writes
 * @param {number} width
 */
function positions(writes, width) {
  const [start, end] = [writes[0].at, writes[writes.length - 1].at];
  const rightward = spread(
    writes,
    (n) => (width * (writes[n].at - start)) / Math.max(end - start, 1),
  );
  const last = writes.length - 1;
  const fromRight = spread(writes.toReversed(), (n) => Math.max(width - rightward[last - n], 0));
  return fromRight.map((x) => width - x).reverse();
}

/**
 * Each write at its wanted position, or as far beyond as those before it push it.
 * @param {Write[]} writes
 * @param {(place: number) => number} wanted
 */
function spread(writes, wanted) {
  /** @type {Map<string, number>} */
  const inLane = new Map();
  let previous = -Infinity;
  return writes.map(({ lane }, n) => {
    previous = Math.max(
      wanted(n),
      previous + LEAST_STEP,
      (inLane.get(lane) ?? -Infinity) + MARK_WIDTH,
    );
    inLane.set(lane, previous);
    return previous;
  });
}

/**
 * What stands in the mark of each value. A long one gets a small letter if it returns.
 * @param {Write[]} writes
 */
function tagsOf(writes) {
  const long = writes.flatMap(({ value, tag }) => (value !== null && tag === null ? [value] : []));
  const returning = [...new Set(long.filter((value, n) => long.indexOf(value) < n))].sort();
  /** @type {Map<string | null, string>} */
  const tags = new Map(returning.map((value, n) => [value, String.fromCharCode(97 + n)]));
  for (const { value, tag } of writes) if (tag !== null) tags.set(value, tag);
  return tags;
}

/**
 * @param {string} id
 * @param {number} count
 * @param {string} field
 */
function timelineCaption(id, count, field) {
  const onclick = () => {
    state.chosenWrites.delete(id);
    chosen();
    document
      .getElementsByName(id)[0]
      ?.closest("figure")
      ?.querySelector(/** @type {"input"} */ (":checked"))
      ?.focus();
  };
  const isPaused = state.data.isLive && state.chosenWrites.has(id);
  return h(
    "figcaption",
    {},
    h("span", {}, `The last ${counted(count, "write")}`, field && [" to ", h("code", {}, field)]),
    isPaused && h("button", { onclick }, "Paused: follow again"),
  );
}

/**
 * @param {number} start
 * @param {number} end
 */
export function timeAxis(start, end) {
  const labels = [timeOfDay(start), roughly(end - start), timeOfDay(end)];
  return h(
    "div.axis",
    {},
    labels.map((label) => h("span", {}, label)),
  );
}

/**
 * @param {Write[]} writes those of `all` that fit
 * @param {Write[]} all
 * @param {Map<string | null, string>} tags
 */
function legend(writes, all, tags) {
  const entry = (
    /** @type {string} */ look,
    /** @type {string} */ sign,
    /** @type {string} */ means,
  ) =>
    h(
      "li",
      { key: means },
      h(`span.mark.${look}`, { "aria-hidden": "true" }, h("span", {}, sign)),
      means,
    );
  const actions = [...new Set(writes.map((write) => write.action))]
    .filter((it) => it !== "updated")
    .sort();
  const isTelling = (/** @type {[string | null, string]} */ [value, tag]) =>
    writes.some((write) => write.value === value) &&
    all.filter((write) => write.value === value).length > 1 &&
    tag !== "" &&
    value !== tag &&
    value !== `"${tag}"`;
  const values = [...tags].filter(isTelling).sort(([, a], [, b]) => a.localeCompare(b));
  return h(
    "ul.legend",
    {},
    values.map(([value, tag]) => entry("updated", tag, value ?? "")),
    actions.map((action) => entry(action, ACTIONS[action].sign, ACTIONS[action].means)),
  );
}

/**
 * @param {Write} write
 * @param {string} mainField
 */
function writeDiff(write, mainField) {
  const { at, lane, action, member, reason, changes, changesLeftOut, isPartial } = write;
  const change = (/** @type {Change} */ { field, sides: [before, after], isReordering }) =>
    h(
      "li",
      {},
      h("code", {}, field),
      isReordering && " is in another order",
      after === null && " changed; its earlier value was not kept",
      before !== null && h("del", {}, before),
      after !== null && h("ins", {}, after),
    );
  const idle = action === "updated" && changes.length === 0 && !isPartial && "and changed nothing";
  const refused = action === "rejected" && mainField && `for ${mainField}`;
  const deed = [member, ACTIONS[action].means, refused, reason && `(${reason})`, idle]
    .filter(Boolean)
    .join(" ");
  return h(
    "div.diff",
    {},
    h("p", {}, h("strong", {}, lane), `: ${deed}, `, moment(at, true)),
    h("ul", {}, changes.map(change)),
    changesLeftOut ? h("p.faint", {}, `and ${counted(changesLeftOut, "more field")}`) : null,
    isPartial &&
      action === "updated" &&
      h("p.faint", {}, "What else this earlier write changed was not kept."),
  );
}
