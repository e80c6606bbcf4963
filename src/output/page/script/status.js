// The top of every view: what cannot be seen, and then how much is open.

import { h } from "./dom.js";
import { isOngoing, isOpen } from "./filter.js";
import { fold, moment } from "./parts.js";
import { address } from "./route.js";
import { state } from "./state.js";
import { counted, onObjects } from "./words.js";

/** @param {string} view */
export function statusBar(view) {
  const link = (/** @type {string} */ to, /** @type {string} */ label) =>
    h("a", { href: address(to), "aria-current": to === view && "page" }, label);
  const links = [link("", "Incidents"), hasActivity() && link("activity", "Busy but healthy")];
  const { gaps } = state.data;
  const faults = [outageLine(), ...gaps.filter((gap) => gap.isFault).map(gapLine)].filter(Boolean);
  const limits = gaps.filter((gap) => !gap.isFault).map(gapLine);
  return [
    h("div.masthead", {}, h("h1", {}, "loopwatch"), h("nav", {}, links)),
    faults.length > 0 &&
      h("section.blind", {}, h("h2", {}, "Not everything can be seen"), h("ul", {}, faults)),
    limits.length > 0 && h("ul.limits", {}, limits),
    h("p.counts", {}, h("strong", {}, headline()), tally()),
  ];
}

export function windowTitle() {
  return `loopwatch: ${isImpaired() ? "not everything can be seen, " : ""}${openCount().toLowerCase()}`;
}

function hasActivity() {
  const { why, busiestWriters, silences } = state.data;
  return why !== null || busiestWriters.length + silences.length > 0;
}

function isImpaired() {
  return state.outage !== undefined || state.data.gaps.some((gap) => gap.isFault);
}

function outageLine() {
  const { outage, data } = state;
  if (!outage) return undefined;
  const stale = data.now !== null && [" This is how things stood at ", moment(data.now), "."];
  const since = [`loopwatch has not answered (${outage.reason}) since `, moment(outage.since), "."];
  return h("li", { key: "outage" }, since, stale);
}

/**
 * @param {Gap} gap
 * @param {number} place
 */
function gapLine({ text, since, resources, isFault }, place) {
  const names = () => h("p.names", {}, resources.join(", "));
  return h(
    "li",
    {},
    text,
    since !== null && [" Since ", moment(since), "."],
    resources.length > 0 && fold(`gap ${isFault} ${place}`, "Which resources", names),
  );
}

function openCount() {
  const open = state.data.incidents.filter(isOngoing).length;
  return open > 0 ? counted(open, "open incident") : "No open incident";
}

function headline() {
  const isPartial = isImpaired() || state.data.gaps.length > 0;
  return `${openCount()}${isPartial ? " in what could be seen" : ""}`;
}

function tally() {
  const { incidents, suspicious, suspiciousLeftOut } = state.data;
  const findings = incidents.flatMap((incident) => incident.findings);
  const open = findings.filter(isOpen);
  const closed = findings.length - open.length;
  const parts = [
    onObjects("finding", open),
    closed > 0 && counted(closed, "closed finding"),
    suspicious.length > 0 &&
      `${(suspicious.length + suspiciousLeftOut).toLocaleString("en")} suspicious`,
  ];
  return parts.map((part) => part && h("span", {}, ` · ${part}`));
}
