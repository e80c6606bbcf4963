// The first view: every incident, and what is suspicious.

import { h } from "./dom.js";
import { filterBar, filtersIn, isOngoing, matcher, nothingMatches } from "./filter.js";
import { incidentPage } from "./incident.js";
import { incidentLists, matchesAmong } from "./list.js";
import { steadied } from "./order.js";
import { paged } from "./parts.js";
import { prose } from "./prose.js";
import { scopeCard } from "./scope.js";
import { state } from "./state.js";
import { counted, objectKey } from "./words.js";

/** @param {Route} route */
export function overview({ query }) {
  const { incidents, suspicious, isLive } = state.data;
  // There is nothing to choose from, and no other will come. Only a list of members can be filtered.
  const sole = !isLive && incidents.length === 1 && incidents[0];
  if (sole && (sole.findings.length > 1 || filtersIn(query).size === 0)) {
    return [incidentPage(sole, query), suspectList(suspicious), footnotes()];
  }
  const subjects = [...incidents.flatMap((incident) => incident.findings), ...suspicious];
  const matches = matcher(query);
  const found = matchesAmong(matches);
  const suspects = suspicious.filter((suspect) => matches(suspect));
  const isQuiet = !incidents.some(isOngoing);
  return [
    isQuiet && scopeCard(),
    subjects.length > 0 && filterBar(query, subjects),
    subjects.length > 0 && found.length + suspects.length === 0 && nothingMatches(),
    incidentLists(found, filtersIn(query)),
    suspectList(suspects),
    footnotes(isQuiet),
  ];
}

/** @param {Suspect[]} suspects */
function suspectList(suspects) {
  if (suspects.length === 0) return undefined;
  const row = (/** @type {Suspect} */ it) => h("li", { key: objectKey(it) }, prose(it.text));
  return h(
    "section.suspicious",
    {},
    h("h2", {}, "Suspicious, but not yet proven"),
    paged("suspects", steadied("suspects", suspects, objectKey), row),
  );
}

/** With `scopeCard` on the page, the blind spots are there. */
function footnotes(hasScopeCard = false) {
  const { basis, notes, blindSpots, isLive, suspiciousLeftOut } = state.data;
  const links = [
    h("a", { href: "findings.json" }, "The findings as JSON"),
    " · ",
    h("a", { href: "docs/page.md" }, "Manual"),
  ];
  const unlisted = `The list and the search leave out ${counted(suspiciousLeftOut, "suspicious object")}.`;
  const lines = [
    `Based on ${basis}.`,
    ...[...notes, ...(hasScopeCard ? [] : blindSpots)].map((note) => prose(note)),
    suspiciousLeftOut > 0 && unlisted,
    isLive && links,
  ];
  return h(
    "div.footnotes",
    {},
    lines.map((line) => line && h("p", {}, line)),
  );
}
