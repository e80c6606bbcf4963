// An HPA's replicas above its metric, over the same time.

import { h } from "./dom.js";
import { timeAxis } from "./timeline.js";

const TARGET_PERCENT = 100;
/** As `course.rs` keeps. Only the first point can be older. */
const WINDOW_MILLIS = 3 * 3_600_000;
/** A reading is about this much of the time before it. */
const READING_MILLIS = 60_000;

/** @typedef {[from: number, to: number, value: number | null]} Span */

/**
 * @param {Course} course
 * @param {number} until
 */
export function courseChart({ hpa, readings, points }, until) {
  const [lastAt, replicas, percent] = points[points.length - 1];
  const [start, end] = [Math.max(points[0][0], lastAt - WINDOW_MILLIS), Math.max(until, lastAt)];
  const x = (/** @type {number} */ time) =>
    (100 * Math.max(time - start, 0)) / Math.max(end - start, 1);
  const sizes = points.map(([, size]) => size);
  const times = [...points.map(([at]) => at), end];
  const spans = (/** @type {Span[]} */ all) =>
    all.map(([from, to, value]) => /** @type {Span} */ ([x(from), x(to), value]));
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const range = least === most ? `always ${most}` : `${least} to ${most}, ${replicas} at the end`;
  const metric =
    percent === null
      ? "Its metric cannot be read"
      : `Its highest metric, in percent of its target; last ${percent}%, with ${readings}`;
  return h(
    "figure.course",
    {},
    h("figcaption", {}, `Replicas of HPA ${hpa}: ${range}`),
    plot("replicas", spans(sizes.map((size, n) => [times[n], times[n + 1], size])), ""),
    h("p.caption", {}, metric),
    plot("metric", spans(readingSpans(points, times)), "%", TARGET_PERCENT),
    timeAxis(start, end),
  );
}

/**
 * A reading on which the HPA changed its size was taken at the size before. So it ends there, and
 * nothing is known of the metric until the next one.
 * @param {Course["points"]} points
 * @param {number[]} times theirs, and the end of the chart
 * @returns {Span[]}
 */
function readingSpans(points, times) {
  const resizes = (/** @type {number} */ n) => n > 0 && points[n]?.[1] !== points[n - 1][1];
  const startOf = (/** @type {number} */ n) =>
    n < points.length && resizes(n)
      ? Math.max(times[n] - READING_MILLIS, times[n - 1] + 1)
      : times[n];
  // The size before the first one is not known, so it may have led to a change too.
  const endsAtOnce = (/** @type {number} */ n) =>
    resizes(n) || (n === 0 && points.length > 1 && resizes(1));
  return points.map(([at, , percent], n) => [
    startOf(n),
    endsAtOnce(n) ? at : startOf(n + 1),
    percent,
  ]);
}

/**
 * The line has a gap wherever no span has a value.
 * @param {string} name
 * @param {Span[]} spans in percent of the width
 * @param {string} unit
 * @param {number} [target]
 */
function plot(name, spans, unit, target) {
  const values = spans.map(([, , value]) => value);
  const top = Math.max(1, 1.5 * (target ?? 0), ...values.map((value) => value ?? 0));
  const y = (/** @type {number} */ value) => 100 - (100 * value) / top;
  const step = (/** @type {Span} */ [from, to, value], /** @type {number} */ n) => {
    const goesOn = spans[n - 1]?.[1] === from && values[n - 1] !== null;
    return value === null ? "" : `${goesOn ? "L" : "M"}${from},${y(value)}H${to}`;
  };
  const aim = target !== undefined && h("line", { x1: 0, x2: 100, y1: y(target), y2: y(target) });
  const label = `${name}: ${values
    .filter((it, n) => it !== values[n - 1])
    .map((it) => it ?? "none")
    .join(", ")}`;
  const props = {
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": label,
  };
  return h(
    `div.plot.${name}`,
    {},
    h("div.scale", {}, h("span", {}, `${top}${unit}`), h("span", {}, `0${unit}`)),
    h(
      "div.area",
      {},
      h("svg", props, aim, h("path", { d: spans.map(step).join("") })),
      target !== undefined && h("span.target", { style: `top: ${y(target)}%` }, "target"),
    ),
  );
}
