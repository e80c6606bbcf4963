// An HPA's replicas above its metric, over the same time.

import { h } from "./dom.js";
import { timeAxis } from "./timeline.js";

const TARGET_PERCENT = 100;
/** As `course.rs` keeps. Only the first point can be older. */
const WINDOW_MILLIS = 3 * 3_600_000;

/**
 * @param {Course} course
 * @param {number} until
 */
export function courseChart({ hpa, readings, points }, until) {
  const [lastAt, replicas, percent] = points[points.length - 1];
  const [start, end] = [Math.max(points[0][0], lastAt - WINDOW_MILLIS), Math.max(until, lastAt)];
  const x = (/** @type {number} */ time) =>
    (100 * Math.max(time - start, 0)) / Math.max(end - start, 1);
  const edges = [...points.map(([at]) => x(at)), 100];
  const sizes = points.map(([, size]) => size);
  const percents = points.map(([, , it]) => it);
  const metric =
    percent === null
      ? "Its metric cannot be read"
      : `Its highest metric, in percent of its target; at the end ${readings}`;
  return h(
    "figure.course",
    {},
    h(
      "figcaption",
      {},
      `Replicas of HPA ${hpa}: ${Math.min(...sizes)} to ${Math.max(...sizes)}, ${replicas} at the end`,
    ),
    plot("replicas", edges, sizes, ""),
    h("p.caption", {}, metric),
    plot("metric", edges, percents, "%", TARGET_PERCENT),
    timeAxis(start, end),
  );
}

/**
 * Each value holds from its edge to the next. The line has a gap where there is none.
 * @param {string} name
 * @param {number[]} edges
 * @param {(number | null)[]} values
 * @param {string} unit
 * @param {number} [target]
 */
function plot(name, edges, values, unit, target) {
  const top = Math.max(1, 1.5 * (target ?? 0), ...values.map((value) => value ?? 0));
  const y = (/** @type {number} */ value) => 100 - (100 * value) / top;
  const step = (/** @type {number | null} */ value, /** @type {number} */ n) =>
    value === null
      ? ""
      : `${(values[n - 1] ?? null) === null ? "M" : "L"}${edges[n]},${y(value)}H${edges[n + 1]}`;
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
      h("svg", props, aim, h("path", { d: values.map(step).join("") })),
      target !== undefined && h("span.target", { style: `top: ${y(target)}%` }, "target"),
    ),
  );
}
