// Incidents as the rows of a list.

import { h } from "./dom.js";
import { closingOf, currentOf, isOpen, stateOf } from "./filter.js";
import { steadied } from "./order.js";
import { badge, briefMoment, loadOf, paged } from "./parts.js";
import { address } from "./route.js";
import { state } from "./state.js";
import { counted, distinctObjects, namesOrCount, objectName, requestOf } from "./words.js";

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
 * Each row goes by the findings that match, so one that has closed is not listed as open.
 * @param {Match[]} found
 * @param {URLSearchParams} filters which the links take along
 */
export function incidentLists(found, filters) {
  const inState = (/** @type {string[]} */ ...states) =>
    found.filter(({ matching }) => states.includes(stateOf(matching)));
  const closed = inState("closed");
  const closing = (/** @type {Match} */ { matching }) => closingOf(matching) ?? 0;
  // A report is about all that happened, and a live page about what has just ended.
  if (state.data.isLive) closed.sort((a, b) => closing(b) - closing(a));
  const row = (/** @type {Match} */ match) => incidentRow(match, filters);
  const open = steadied("open", inState("open"), ({ incident }) => incident.id + incident.level);
  /** @type {[name: string, heading: string, rows: Match[]][]} */
  const lists = [
    ["open", "Open, the worst first", open],
    [
      "unfixed",
      "Silenced or unwatched, and not known to be fixed",
      inState("silenced", "unwatched"),
    ],
    ["past", `Closed, the ${state.data.isLive ? "latest" : "worst"} first`, closed],
  ];
  return lists.map(
    ([name, heading, rows]) =>
      rows.length > 0 && h(`section.${name}`, {}, h("h2", {}, heading), paged(name, rows, row)),
  );
}

/**
 * "fight on Deployment shop/search and 2 more objects"
 * @param {Incident} incident
 * @param {Finding[]} [findings] if only some of them are meant
 */
export function incidentName({ id, findings: all, isStorm }, findings = all) {
  const list = `${findings.length < all.length ? "some " : ""}findings of ${id}`;
  const [lead, ...others] = steadied(list, currentOf(findings), (it) => it.id);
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
  const shared = findings[0].writers.filter((it) => findings.every((f) => f.writers.includes(it)));
  const parts = [
    writers.length > 0 && `by ${namesOrCount(writers, shared)}`,
    suspects && `perhaps ${namesOrCount(suspects)}`,
    cause,
  ];
  return parts.filter(Boolean).join(" · ");
}

/**
 * "last write 3s ago · closed 2m ago"
 * @param {Finding[]} findings
 * @param {number | null} [openedAt]
 */
export function latestTimes(findings, openedAt) {
  const lastAt = findings.reduce((latest, { lastAt = 0 }) => Math.max(latest, lastAt), 0);
  const closedAt = closingOf(findings);
  const times = [
    closedAt === undefined && typeof openedAt === "number" && ["opened ", briefMoment(openedAt)],
    lastAt > 0 && [`last ${requestOf(findings)} `, briefMoment(lastAt)],
    closedAt !== undefined && [`${stateOf(findings)} `, briefMoment(closedAt)],
  ];
  return h(
    "span.since",
    {},
    times.filter(Boolean).map((time, place) => [place > 0 && " · ", time]),
  );
}

/**
 * @param {Match} match
 * @param {URLSearchParams} filters
 */
function incidentRow({ incident, matching }, filters) {
  const { id, findings, openedAt } = incident;
  const isWhole = matching.length === findings.length;
  const current = currentOf(matching);
  const ended = isOpen(current[0]) ? matching.filter((finding) => !isOpen(finding)) : [];
  const link = { href: address("incident", id, filters) };
  return h(
    "li.incident",
    { key: id },
    badge(incident, matching),
    h("a.name", link, incidentName(incident, matching)),
    latestTimes(current, isWhole ? openedAt : null),
    h("p.attribution", {}, attribution(current)),
    isWhole && (isOpen(current[0]) || !state.data.isLive) && loadOf(incident),
    ended.length > 0 && namedFindings("ended", "No longer open", ended, filters),
    !isWhole && namedFindings("matching", matchCount(matching, findings), matching, filters),
  );
}

/**
 * @param {Finding[]} matching
 * @param {Finding[]} all
 */
function matchCount(matching, all) {
  const whole = counted(all.length, "finding");
  return `Matches ${matching.length.toLocaleString("en")} of the incident's ${whole}`;
}

/**
 * @param {string} look
 * @param {string} lead
 * @param {Finding[]} findings
 * @param {URLSearchParams} filters
 */
function namedFindings(look, lead, findings, filters) {
  const named = findings.slice(0, MAX_MATCHES_NAMED).map((finding) => {
    const link = h("a", { href: address("finding", finding.id, filters) }, objectName(finding));
    return h("span", { key: finding.id }, link, finding.state && ` (${finding.state})`);
  });
  return h(`p.some.${look}`, {}, `${lead}: `, named, findings.length > named.length && "…");
}
