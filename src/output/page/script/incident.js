// The views that a link leads to: an incident, one of its findings, or whatever an alert names.

import { h } from "./dom.js";
import {
  answersTo,
  bareId,
  byState,
  currentOf,
  filterBar,
  filtersIn,
  isOpen,
  matcher,
  nothingMatches,
} from "./filter.js";
import { findingDetails, ticketButton } from "./finding.js";
import { attribution, incidentLists, incidentName, latestTimes, matchesAmong } from "./list.js";
import { steadied } from "./order.js";
import { badge, copyButton, fold, loadOf, milestones, paged, viewTitle } from "./parts.js";
import { address, replaceAddress } from "./route.js";
import { state } from "./state.js";
import { objectName, onObjects } from "./words.js";

/**
 * An alert or a dashboard's row names findings by their labels: `#find/kind=Node&name=a`.
 * @type {Record<string, (finding: Finding) => string>}
 */
const LABELS = {
  group: (finding) => finding.group,
  kind: (finding) => finding.kind,
  namespace: (finding) => finding.namespace,
  name: (finding) => finding.name,
  pattern: (finding) => finding.pattern,
  managers: (finding) => finding.writers.join(","),
  cause: (finding) => finding.cause,
};

/** @param {Route} route */
export function incidentView({ id, query }) {
  const { incidents } = state.data;
  const incident =
    incidents.find((it) => it.id === id) ?? incidents.find((it) => answersTo(it, id));
  return incident ? incidentPage(incident, query) : notFound("incident");
}

/** @param {Route} route */
export function findingView({ id }) {
  const withId = (/** @type {string} */ wanted) =>
    matchesAmong((finding) => finding.id === wanted)[0];
  const match = withId(id) ?? withId(bareId(id));
  return match ? findingPage(match.matching[0], match.incident) : notFound("finding");
}

/** @param {Route} route */
export function namedView({ id, query }) {
  const named = new URLSearchParams(id);
  // Grafana gives a label that is not there as a dash.
  const labels = Object.keys(LABELS).filter((label) => !["", "-"].includes(named.get(label) ?? ""));
  if (labels.length === 0 || [...named.keys()].some((label) => !Object.hasOwn(LABELS, label)))
    return notFound("finding");
  const isNamed = (/** @type {Finding} */ finding) =>
    labels.every((label) => LABELS[label](finding) === named.get(label));
  const all = matchesAmong(isNamed);
  const open = matchesAmong((finding) => isOpen(finding) && isNamed(finding));
  const found = open.length > 0 ? open : all;
  if (found.length === 0) return notFound("finding");
  state.firstSight.incident ??= found.length === 1 ? found[0].incident.id : "";
  const sole = all.find(({ incident }) => answersTo(incident, state.firstSight.incident ?? ""));
  if (!sole) return incidentLists(found, new URLSearchParams());
  const { incident, matching } = sole;
  return incidentPage(incident, query, labels.includes("name") ? matching[0] : undefined);
}

/**
 * @param {Incident} incident
 * @param {URLSearchParams} query
 * @param {Finding} [featured] it comes first
 */
export function incidentPage(incident, query, featured) {
  const { id, findings, openedAt } = incident;
  state.firstSight.finding ??= findings.length === 1 ? findings[0].id : "";
  const sole = findings.find((finding) => finding.id === state.firstSight.finding);
  // The incident's own address has to lead on to the others that have joined it.
  if (sole && findings.length > 1) replaceAddress(address("finding", sole.id, query));
  if (sole) return findingPage(sole, incident);
  const head = h(
    "article.card",
    { key: id },
    viewTitle(incidentName(incident), badge(incident, findings)),
    h("p.attribution", {}, attribution(currentOf(findings))),
    loadOf(incident),
    milestones(incident, openedAt, findings),
    linkButton("incident", id),
  );
  const matches = matcher(query);
  const matching = findings.filter((finding) => matches(finding, incident));
  const isFilterable = findings.length > 5 || filtersIn(query).size > 0;
  return [
    head,
    isFilterable && filterBar(query, findings),
    matching.length > 0 ? memberList(incident, matching, featured) : nothingMatches(),
  ];
}

/**
 * One list, so that a member that closes while it is read stays where it is.
 * @param {Incident} incident
 * @param {Finding[]} members the open ones first
 * @param {Finding} [featured]
 */
function memberList(incident, members, featured) {
  const list = `members of ${incident.id}`;
  const rows = steadied(list, members, (finding) => finding.id);
  rows.sort((a, b) => Number(b === featured) - Number(a === featured));
  // One that joins later must not open by itself.
  const isFirstLook = !members.some(({ id }) => state.folds.has(`member ${id}`));
  const row = (/** @type {Finding} */ finding, /** @type {number} */ place) => {
    const summary = [
      finding.state && [badge(incident, [finding]), " "],
      h("span.name", {}, findingName(finding)),
      " ",
      latestTimes([finding]),
    ];
    const content = () => h("div.member", {}, findingDetails(finding), handOver(finding));
    const key = `${finding === featured ? "named" : "member"} ${finding.id}`;
    const isOpenAtFirst = featured
      ? finding === featured
      : isFirstLook && isOpen(finding) && place === 0;
    return h("li", { key: finding.id }, fold(key, summary, content, isOpenAtFirst));
  };
  const tallies = byState(members).map(([state, alike]) => onObjects(`${state} finding`, alike));
  const heading = h("h2", {}, tallies.join(" · "));
  return h("section.members", {}, heading, paged(list, rows, row));
}

/**
 * @param {Finding} finding
 * @param {Incident} incident
 */
function findingPage(finding, incident) {
  const whole = h("a", { href: address("incident", incident.id) }, incidentName(incident));
  return h(
    "article.card",
    { key: finding.id },
    viewTitle(findingName(finding), badge(incident, [finding])),
    incident.findings.length > 1 && h("p.attribution", {}, "A part of the incident ", whole),
    findingDetails(finding),
    handOver(finding),
  );
}

/** @param {Finding} finding */
function handOver(finding) {
  return linkButton("finding", finding.id, ticketButton(finding));
}

/** @param {Finding} finding */
function findingName(finding) {
  return `${finding.pattern} on ${objectName(finding)}`;
}

/**
 * @param {string} view
 * @param {string} id
 * @param {Content} [beside]
 */
function linkButton(view, id, beside) {
  const href = address(view, id);
  const link = h("a", { href }, `Link to this ${view}`);
  return h(
    "p.permalink.buttons",
    {},
    link,
    copyButton(href, "Copy link", new URL(href, location.href).href),
    beside,
  );
}

/** @param {string} what */
function notFound(what) {
  const reasons =
    "It may have closed too long ago, or another replica may have found it. After a restart without " +
    "a state file, a loop has to be proven again; it will appear here once it is.";
  return h(
    "article.card",
    { key: "unknown" },
    viewTitle(`No such ${what} is known`),
    h("p", {}, state.data.isLive ? reasons : "It is not in this report."),
    h("a", { href: address("", "", state.filters) }, "All incidents"),
  );
}
