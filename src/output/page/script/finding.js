// One finding in full: what happens, why, what to change, and the evidence.

import { courseChart } from "./course.js";
import { h } from "./dom.js";
import { familyChart } from "./family.js";
import { copyButton, definitions, loadOf, milestones, moment } from "./parts.js";
import { prose } from "./prose.js";
import { causeAndFix, stopgapOf } from "./remedy.js";
import { detailsOf } from "./source.js";
import { state } from "./state.js";
import { timeline } from "./timeline.js";
import { counted } from "./words.js";

/** Such letters are explained where they are first met. */
const LETTERED = /value [A-Z]+ \(\d/;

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
  /** @type {[string, Content][]} */
  const told = facts.map(([label, text]) => [label, prose(text)]);
  return [
    finding.state && seen && h(`p.ending.${finding.state}`, {}, endingOf(finding.state, seen)),
    h("p.summary", {}, summary),
    LETTERED.test(summary) && hiddenNote(seen),
    h("div.facts", {}, definitions([...told, ...(seen ? lifeOf(seen) : [])])),
    causes.map((cause) => causeAndFix(`${finding.id} ${cause.code}`, cause)),
    stopgap && stopgapOf(`${finding.id} stopgap`, stopgap),
    seen && evidence(finding, seen, !LETTERED.test(summary)),
  ];
}

/** @param {Finding} finding */
export function ticketButton(finding) {
  const ticket = detailsOf(finding)?.ticket;
  return ticket && copyButton(`${finding.id} ticket`, "Copy as ticket", `${ticket.join("\n")}\n`);
}

/** @param {Seen} [seen] */
function hiddenNote(seen) {
  return seen?.hidden && h("p.hidden.faint", {}, seen.hidden);
}

/**
 * @param {string} state
 * @param {Seen} seen
 */
function endingOf(state, { ending }) {
  return [
    h("strong", {}, state === "closed" ? "Closed: " : "Not known to be fixed: "),
    `${ending}.`,
  ];
}

/**
 * @param {Finding} finding
 * @param {Seen} seen
 * @param {boolean} explainsLetters
 */
function evidence(finding, seen, explainsLetters) {
  const { openedAt, writes, course } = seen;
  return h(
    "section.evidence",
    {},
    h("h3", {}, "Evidence"),
    loadOf(seen),
    milestones(seen, openedAt, [finding]),
    familyChart(writes),
    writes.length > 0 && timeline(finding, writes),
    explainsLetters && hiddenNote(seen),
    course && courseChart(course, finding.closedAt ?? state.data.now ?? 0),
  );
}

/**
 * @param {Seen} seen
 * @returns {[string, Content][]}
 */
function lifeOf({ identities, before, timesBefore }) {
  const who = identities.map(({ text, commands }) => h("p", {}, prose(text, commands)));
  const spells = before.map(([opened, closed]) =>
    h("p", {}, moment(opened), " to ", moment(closed)),
  );
  const more = timesBefore - before.length;
  /** @type {[string, Content][]} */
  const rows = [
    ["Writer", who.length > 0 && who],
    ["Open before", spells.length > 0 && [spells, more > 0 && `and ${counted(more, "more time")}`]],
  ];
  return rows.filter(([, content]) => content);
}
