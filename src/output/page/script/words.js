// Counts, names and times, as the terminal's report words them.

import { state } from "./state.js";

const MAX_NAMED = 4;
/** @type {[seconds: number, unit: string, upTo: number][]} */
const UNITS = [
  [1, "s", 100],
  [60, "m", 6_000],
  [3_600, "h", 172_800],
];
/** @type {Intl.DateTimeFormatOptions} */
const OF_DAY = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const CLOCK = new Intl.DateTimeFormat(undefined, { ...OF_DAY, timeZoneName: "short" });
const FINE_CLOCK = new Intl.DateTimeFormat(undefined, {
  ...OF_DAY,
  fractionalSecondDigits: 3,
  timeZoneName: "short",
});

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} word */
export function capitalized(word) {
  return word[0].toUpperCase() + word.slice(1);
}

/** @param {Finding[]} findings */
export function requestOf(findings) {
  return findings.every(({ pattern }) => pattern === "reads") ? "read" : "write";
}

/**
 * Of many names, only the `shared` ones are given.
 * @param {string[]} names
 * @param {string[]} [shared]
 */
export function namesOrCount(names, shared = []) {
  const named = shared.slice(0, MAX_NAMED);
  const rest = counted(names.length - named.length, named.length > 0 ? "other writer" : "writer");
  const words = names.length > MAX_NAMED ? [...named, rest] : names;
  return [words.slice(0, -1).join(", "), words.at(-1)].filter(Boolean).join(" and ");
}

/** @param {Subject} subject */
export function objectName({ kind, namespace, name, cluster }) {
  return `${kind} ${namespace && `${namespace}/`}${name}${cluster ? ` in cluster ${cluster}` : ""}`;
}

/** @param {Subject} subject */
export function objectKey(subject) {
  return `${subject.group} ${objectName(subject)}`;
}

/** @param {Subject[]} subjects */
export function distinctObjects(subjects) {
  return new Set(subjects.map(objectKey)).size;
}

/**
 * "3 open findings on 2 objects", unless there is none.
 * @param {string} noun
 * @param {Finding[]} findings
 */
export function onObjects(noun, findings) {
  const objects = counted(distinctObjects(findings), "object");
  return findings.length > 0 && `${counted(findings.length, noun)} on ${objects}`;
}

/** @param {number} millis */
export function roughly(millis) {
  if (millis < 950) return `${Math.round(millis)}ms`;
  const [seconds, unit] = UNITS.find(([, , upTo]) => millis / 1000 < upTo) ?? [86_400, "d"];
  return `${Math.round(millis / 1000 / seconds)}${unit}`;
}

export function currentTime() {
  return Date.now() + state.clockOffset;
}

/** @param {number} time */
export function ago(time) {
  const passed = currentTime() - time;
  if (Math.abs(passed) < 2_000) return "just now";
  return passed > 0 ? `${roughly(passed)} ago` : `in ${roughly(-passed)}`;
}

/**
 * In the browser's zone, which it names.
 * @param {number} time
 */
export function timeOfDay(time, isFine = false) {
  return (isFine ? FINE_CLOCK : CLOCK).format(time);
}

/** @param {number} time */
export function dateAndTime(time, isFine = false) {
  const local = new Date(time - new Date(time).getTimezoneOffset() * 60_000);
  return `${local.toISOString().split("T")[0]} ${timeOfDay(time, isFine)}`;
}
