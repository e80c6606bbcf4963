// The search and the filters, which live in the address.

import { h } from "./dom.js";
import { releaseOrder } from "./order.js";
import { amendRoute } from "./route.js";
import { chosen, state } from "./state.js";
import { objectName } from "./words.js";

/** The search finds the others. */
const MAX_OPTIONS = 500;

/** @type {Record<string, (subject: Finding | Suspect) => string[]>} */
const FACETS = {
  namespace: ({ namespace }) => [namespace],
  writer: (subject) => [...subject.writers, ...(("id" in subject && subject.suspects) || [])],
  pattern: ({ pattern }) => [pattern],
  state: (subject) => ["text" in subject ? "suspicious" : stateOf([subject])],
};
const FILTERS = ["q", ...Object.keys(FACETS)];

/** @param {Finding} finding */
export function isOpen(finding) {
  return finding.closedAt === undefined;
}

/** @param {Incident} incident */
export function isOngoing({ findings }) {
  return isOpen(findings[0]);
}

/**
 * "open" while any is, and "closed" only if every loop is known to have ended.
 * @param {Finding[]} findings
 * @returns {string}
 */
export function stateOf(findings) {
  if (findings.some(isOpen)) return "open";
  return findings.find(({ state }) => state !== "closed")?.state ?? "closed";
}

/**
 * Those of each state that any has, the open ones first.
 * @param {Finding[]} findings
 * @returns {[state: string, findings: Finding[]][]}
 */
export function byState(findings) {
  return ["open", "silenced", "unwatched", "closed"].flatMap((state) => {
    const alike = findings.filter((finding) => (finding.state ?? "open") === state);
    return alike.length > 0 ? [[state, alike]] : [];
  });
}

/**
 * When the last of them closed, if none is open.
 * @param {Finding[]} findings
 */
export function closingOf(findings) {
  if (findings.some(isOpen)) return undefined;
  return findings.reduce((latest, { closedAt = 0 }) => Math.max(latest, closedAt), 0);
}

/**
 * Its open findings or, once it has none, all of them.
 * @param {Finding[]} findings
 */
export function currentOf(findings) {
  return findings.some(isOpen) ? findings.filter(isOpen) : findings;
}

/**
 * @param {Incident} incident
 * @param {string} id
 */
export function answersTo(incident, id) {
  return incident.id === id || incident.aliases.includes(id);
}

/**
 * In JSON, a loop that came back has the time after its id.
 * @param {string} id
 */
export function bareId(id) {
  return id.split("-")[0];
}

/**
 * Only the filters among these parameters.
 * @param {URLSearchParams} query
 */
export function filtersIn(query) {
  return new URLSearchParams([...query].filter(([name, value]) => FILTERS.includes(name) && value));
}

/**
 * Each word of the search has to be somewhere in what is listed of it.
 * @param {URLSearchParams} query
 * @returns {(subject: Finding | Suspect, incident?: Incident) => boolean}
 */
export function matcher(query) {
  const words = (query.get("q") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const facets = [...filtersIn(query)].filter(([name]) => name !== "q");
  // An id counts only whole, as any short number is a part of some.
  const terms = words.map((word) => {
    const id = bareId(word);
    /** @type {Set<Incident | undefined>} */
    const incidents = new Set(state.data.incidents.filter((it) => answersTo(it, id)));
    return { word, ids: [word, id], incidents };
  });
  return (subject, incident) => {
    if (!facets.every(([name, value]) => FACETS[name](subject).includes(value))) return false;
    const text = words.length > 0 ? searchedText(subject, incident) : "";
    return terms.every(
      ({ word, ids, incidents }) =>
        text.includes(word) ||
        isNamedBy(word, subject) ||
        incidents.has(incident) ||
        ("id" in subject && ids.includes(subject.id)),
    );
  };
}

/** @param {Subject} subject */
function kindNames({ kind, group }) {
  return state.data.kindNames[`${kind}.${group}`] ?? [];
}

/**
 * As kubectl names an object: `deploy/web`, `deployments.apps/web`, or with its namespace between.
 * @param {string} word
 * @param {Subject} subject
 */
function isNamedBy(word, subject) {
  const [kind, ...rest] = word.split("/");
  const [name, path] = [subject.name.toLowerCase(), rest.join("/")];
  const isKind = rest.length > 0 && kindNames(subject).includes(kind.split(".")[0]);
  return isKind && (name.startsWith(path) || `${subject.namespace}/${name}`.startsWith(path));
}

/**
 * @param {Finding | Suspect} subject
 * @param {Incident} [incident]
 */
function searchedText(subject, incident) {
  if ("text" in subject) return [subject.text, ...kindNames(subject)].join(" ").toLowerCase();
  const { group, pattern, writers, suspects = [], cause, field, further = [] } = subject;
  const parts = [objectName(subject), group, pattern, ...writers, ...suspects, cause, field];
  return [...parts, ...further, ...kindNames(subject), incident?.severity].join(" ").toLowerCase();
}

/** @param {Record<string, string>} filters */
function setFilters(filters) {
  amendRoute(filters);
  releaseOrder();
  chosen();
}

/**
 * @param {URLSearchParams} query
 * @param {(Finding | Suspect)[]} subjects those whose values it offers
 */
export function filterBar(query, subjects) {
  const setter =
    (/** @type {string} */ name) => (/** @type {{target: HTMLInputElement}} */ event) =>
      setFilters({ [name]: event.target.value });
  const facet = (/** @type {string} */ name) => {
    const value = query.get(name) ?? "";
    const present = new Set(name === "state" ? ["open", "closed"] : []);
    for (const subject of subjects) for (const it of FACETS[name](subject)) present.add(it);
    const offered = new Set([...[...present].sort().slice(0, MAX_OPTIONS), value]);
    const options = [...offered]
      .filter(Boolean)
      .map((it) => h("option", { key: it, value: it }, it));
    const select = h(
      "select",
      { name, value, onchange: setter(name) },
      h("option", { value: "" }, "all"),
      options,
    );
    return h("label", { key: name }, h("span", {}, name), select);
  };
  const search = h("input", {
    type: "search",
    name: "q",
    value: query.get("q") ?? "",
    placeholder: "deploy/web, a writer, tool or field",
    "aria-keyshortcuts": "/",
    oninput: setter("q"),
  });
  return h(
    "div.filters",
    { role: "search" },
    h("label.search", {}, h("span", {}, "search"), search),
    Object.keys(FACETS).map(facet),
  );
}

export function nothingMatches() {
  const onclick = () => {
    setFilters(Object.fromEntries(FILTERS.map((name) => [name, ""])));
    focusSearch();
  };
  return h("p.empty", {}, "Nothing matches. ", h("button", { onclick }, "Clear the filters"));
}

/** Returns whether the view has a search. */
export function focusSearch() {
  const search = document.querySelector("input[type=search]");
  if (search instanceof HTMLElement) search.focus();
  return search !== null;
}
