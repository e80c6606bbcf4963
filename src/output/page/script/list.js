// Incidents as the rows of a list.

import { h } from "./dom.js";
import { currentOf, isOngoing, isOpen } from "./filter.js";
import { steadied } from "./order.js";
import { briefMoment, loadOf, moment, paged, severityBadge } from "./parts.js";
import { address } from "./route.js";
import { state } from "./state.js";
import { counted, distinctObjects, namesOrCount, objectName } from "./words.js";

/** @typedef {{incident: Incident, matching: Finding[]}} Match */

const MAX_MATCHES_NAMED = 3;

/**
 * The incidents that have such a finding.
 * @param {(finding: Finding, incident: Incident) => boolean} matches
 * @returns {Match[]}
 */
export function matchesAmong(matches) {
  return state.data.incidents
    .map((incident) => ({
      incident,
      matching: incident.findings.filter((it) => matches(it, incident)),
    }))
    .filter(({ matching }) => matching.length > 0);
}

/**
 * @param {Match[]} found
 * @param {URLSearchParams} filters which the links take along
 */
export function incidentLists(found, filters) {
  const open = found.filter(({ incident }) => isOngoing(incident));
  const closed = found.filter(({ incident }) => !isOngoing(incident));
  const closing = (/** @type {Match} */ { incident }) => closingOf(incident) ?? 0;
  const row = (/** @type {Match} */ match) => incidentRow(match, filters);
  const steady = steadied("open", open, ({ incident }) => incident.id + incident.level);
  // A report is about all that happened, and a live page about what has just ended.
  if (state.data.isLive) closed.sort((a, b) => closing(b) - closing(a));
  const past = `Closed, the ${state.data.isLive ? "latest" : "worst"} first`;
  return [
    open.length > 0 &&
      h("section.open", {}, h("h2", {}, "Open, the worst first"), paged("open", steady, row)),
    closed.length > 0 && h("section.past", {}, h("h2", {}, past), paged("past", closed, row)),
  ];
}

/**
 * When its last finding closed, if none is open.
 * @param {Incident} incident
 */
export function closingOf(incident) {
  if (isOngoing(incident)) return undefined;
  return incident.findings.reduce((latest, { closedAt = 0 }) => Math.max(latest, closedAt), 0);
}

/**
 * "fight on Deployment shop/search and 2 more objects"
 * @param {Incident} incident
 */
export function incidentName({ id, findings, isStorm }) {
  const [lead, ...others] = steadied(`findings of ${id}`, currentOf(findings), (it) => it.id);
  const objects = distinctObjects([lead, ...others]);
  const isAlike = others.every(
    ({ kind, pattern }) => kind === lead.kind && pattern === lead.pattern,
  );
  const more = objects > 1 ? ` and ${counted(objects - 1, "more object")}` : "";
  const what =
    isStorm && isAlike && objects > 1
      ? counted(objects, `${lead.kind} object`)
      : objectName(lead) + more;
  return `${lead.pattern} on ${what}`;
}

/**
 * "by argocd-controller · replicas-in-manifest"
 * @param {Finding[]} findings
 */
export function attribution(findings) {
  const writers = [...new Set(findings.flatMap((finding) => finding.writers))].sort();
  const { suspects, cause } = findings[0];
  const parts = [
    writers.length > 0 && `by ${namesOrCount(writers)}`,
    suspects && `perhaps ${namesOrCount(suspects)}`,
    cause,
  ];
  return parts.filter(Boolean).join(" · ");
}

/**
 * @param {Match} match
 * @param {URLSearchParams} filters
 */
function incidentRow({ incident, matching }, filters) {
  const { id, findings, openedAt } = incident;
  const closedAt = closingOf(incident);
  const isPart = matching.length < findings.length;
  const since =
    closedAt === undefined
      ? openedAt !== null && ["opened ", briefMoment(openedAt)]
      : ["closed ", moment(closedAt)];
  return h(
    "li.incident",
    { key: id },
    severityBadge(incident, closedAt === undefined),
    h(
      "a.name",
      { href: address("incident", id, isPart ? filters : undefined) },
      incidentName(incident),
    ),
    h("span.since", {}, since),
    h("p.attribution", {}, attribution(currentOf(findings))),
    (closedAt === undefined || !state.data.isLive) && loadOf(incident),
    isPart && matchingPart(matching, findings.length),
  );
}

/**
 * @param {Finding[]} matching
 * @param {number} all
 */
function matchingPart(matching, all) {
  const named = matching.slice(0, MAX_MATCHES_NAMED).map((finding) => {
    const link = h("a", { href: address("finding", finding.id) }, objectName(finding));
    return h("span", { key: finding.id }, link, isOpen(finding) ? "" : " (closed)");
  });
  const lead = `Matches ${matching.length.toLocaleString("en")} of its ${counted(all, "finding")}: `;
  return h("p.matching", {}, lead, named, matching.length > named.length && "…");
}
