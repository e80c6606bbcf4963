// One finding in full: what happens, since when, why, and what to change.

import { courseChart } from "./course.js";
import { h } from "./dom.js";
import { familyChart } from "./family.js";
import { copyButton, definitions, loadOf, milestones, moment } from "./parts.js";
import { detailsOf } from "./source.js";
import { state } from "./state.js";
import { timeline } from "./timeline.js";
import { counted } from "./words.js";

/** @param {Finding} finding */
export function findingDetails(finding) {
  const details = detailsOf(finding);
  if (!details)
    return h(
      "p.faint",
      {},
      state.outage ? "The details cannot be read now." : "Reading the details…",
    );
  const { summary, seen, facts, causes, stopgap } = details;
  return [
    h("p.summary", {}, summary),
    seen && evidence(finding, seen),
    h("div.facts", {}, definitions([...facts, ...(seen ? lifeOf(finding, seen) : [])])),
    causes.map((cause) => causeAndFix(`${finding.id} ${cause.code}`, cause)),
    stopgap && stopgapOf(`${finding.id} stopgap`, stopgap),
  ];
}

/**
 * @param {Finding} finding
 * @param {Seen} seen
 */
function evidence(finding, seen) {
  const { span, openedAt, writes, course } = seen;
  return [
    seen.load.length > 0 && loadOf(seen),
    milestones(span, openedAt, finding.closedAt, [finding]),
    familyChart(writes),
    writes.length > 0 && timeline(finding, writes),
    course && courseChart(course, finding.closedAt ?? state.data.now ?? 0),
  ];
}

/**
 * @param {Finding} finding
 * @param {Seen} seen
 * @returns {[string, Content][]}
 */
function lifeOf({ id }, { identities, ending, before, timesBefore }) {
  const who = identities.map(({ text, commands }) => [
    h("p", {}, text),
    commands.map((command) => snippet(`${id} ${command}`, "Copy command", command)),
  ]);
  const spells = before.map(([opened, closed]) =>
    h("p", {}, moment(opened), " to ", moment(closed)),
  );
  const more = timesBefore - before.length;
  /** @type {[string, Content][]} */
  const rows = [
    ["Who", who.length > 0 && who],
    ["Why it closed", ending],
    ["Open before", spells.length > 0 && [spells, more > 0 && `and ${counted(more, "more time")}`]],
  ];
  return rows.filter(([, content]) => content);
}

/**
 * @param {string} key
 * @param {Cause} cause
 */
function causeAndFix(key, { heading, code, evidence, instruction, setting, command, risk }) {
  // What is copied gets pasted into a file or a shell, so a sentence has no button.
  const fix = [
    setting.length > 0 && snippet(key, "Copy fix", `${setting.join("\n")}\n`),
    command && snippet(`${key} command`, "Copy command", command),
  ];
  const rows = definitions([
    [heading, [h("code", {}, code), " ", evidence]],
    ["Fix", [h("p", {}, instruction), fix]],
    ["Risk", risk],
  ]);
  return h("section.cause", {}, rows);
}

/**
 * @param {string} key
 * @param {Stopgap} stopgap
 */
function stopgapOf(key, { action, command, undo, risk }) {
  const rows = definitions([
    ["Stopgap", [h("p", {}, action), snippet(key, "Copy stopgap", command)]],
    ["Risk", risk],
    ["Undo", snippet(`${key} undo`, "Copy undo", undo)],
  ]);
  return h("section.stopgap", {}, rows);
}

/**
 * @param {string} key
 * @param {string} label
 * @param {string} text
 */
function snippet(key, label, text) {
  return h("div.snippet", {}, h("pre", { tabindex: 0 }, text), copyButton(key, label, text));
}
