// The top of every view: what cannot be seen, and then how much is open.

import { h } from "./dom.js";
import { byState, isOngoing } from "./filter.js";
import { fold, moment } from "./parts.js";
import { prose } from "./prose.js";
import { address } from "./route.js";
import { clusterLine } from "./scope.js";
import { state } from "./state.js";
import { counted, onObjects } from "./words.js";

/** @param {string} view */
export function statusBar(view) {
  const link = (/** @type {string} */ to, /** @type {string} */ label) =>
    h(
      "a",
      {
        href: address(to, "", to ? undefined : state.filters),
        "aria-current": to === view && "page",
      },
      label,
    );
  const links = [link("", "Incidents"), hasActivity() && link("activity", "Activity")];
  const { gaps } = state.data;
  const faults = [outageLine(), ...gaps.filter((gap) => gap.isFault).map(gapLine)].filter(Boolean);
  const limits = gaps.filter((gap) => !gap.isFault).map(gapLine);
  return [
    h(
      "div.masthead",
      {},
      h("h1", {}, "loopwatch ", h("span.faint", {}, clusterLine())),
      h("nav", {}, links),
    ),
    snapshotLine(),
    faults.length > 0 &&
      h("section.blind", {}, h("h2", {}, "Not everything can be seen"), h("ul", {}, faults)),
    limits.length > 0 && h("ul.limits", {}, limits),
    h("p.counts", {}, h("strong", {}, headline()), tally()),
  ];
}

/** @param {string | null} [heading] that of the view, which comes first so that tabs differ */
export function windowTitle(heading) {
  const { origin, isLive } = state.data;
  const parts = [
    heading ?? openCount(),
    isImpaired() && "not everything can be seen",
    origin.cluster,
    isLive ? "loopwatch" : "loopwatch snapshot",
  ];
  return parts.filter(Boolean).join(" · ");
}

function snapshotLine() {
  const { isLive, now } = state.data;
  const when = now ? [" of ", moment(now)] : "";
  return !isLive && h("p.snapshot", {}, "This is a snapshot", when, ". It does not update.");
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
  const since = ["loopwatch has not answered since ", moment(outage.since), `. ${outage.reason}`];
  return h("li", { key: "outage" }, since, stale);
}

/**
 * @param {Gap} gap
 * @param {number} place
 */
function gapLine({ text, since, last, resources, isFault }, place) {
  const names = () => h("p.names", {}, resources.join(", "));
  return h(
    "li",
    {},
    prose(text),
    since !== null && timesOf(since, last),
    resources.length > 0 && fold(`gap ${isFault} ${place}`, "Which resources", names),
  );
}

/**
 * @param {number} since
 * @param {number | null} last
 */
function timesOf(since, last) {
  if (last === null) return [" Since ", moment(since), "."];
  if (last - since < 1_000) return [" That happened at ", moment(last), "."];
  return [" That happened first at ", moment(since), ", and last at ", moment(last), "."];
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
  const { incidents, suspicious, suspiciousLeftOut, silences } = state.data;
  const findings = byState(incidents.flatMap((incident) => incident.findings));
  const active = silences.filter(([, , force]) => force === "active").length;
  const parts = [
    ...findings.map(([state, alike]) =>
      state === "open" ? onObjects("finding", alike) : counted(alike.length, `${state} finding`),
    ),
    active > 0 && h("a", { href: address("activity") }, counted(active, "active silence")),
    suspicious.length > 0 &&
      `${(suspicious.length + suspiciousLeftOut).toLocaleString("en")} suspicious`,
  ];
  return parts.map((part) => part && h("span", {}, " · ", part));
}
