// Shows the view that the address names, and again whenever something changes.

import { activityView } from "./activity.js";
import { fixture, keepingPlace, patch, selectedRange } from "./dom.js";
import { filtersIn, focusSearch } from "./filter.js";
import { findingView, incidentView, namedView } from "./incident.js";
import { releaseOrder } from "./order.js";
import { overview } from "./overview.js";
import { currentRoute, dropPunctuation } from "./route.js";
import { keepCurrent, supplying } from "./source.js";
import { state } from "./state.js";
import { statusBar, windowTitle } from "./status.js";

/** @type {Record<string, (route: Route) => Content>} */
const VIEWS = {
  incident: incidentView,
  finding: findingView,
  find: namedView,
  activity: activityView,
};

/** @type {Map<string, number>} how far the reader had scrolled at each address */
const scrolls = new Map();

/** @param {Range} [range] the selection */
function show(range) {
  const route = currentRoute();
  const view = Object.hasOwn(VIEWS, route.view) ? VIEWS[route.view] : overview;
  /** @type {Hold | undefined} */
  const held = range && { range };
  // A link from the overview has its filters too, so they outlive a reload.
  if (view === overview || !state.filters) state.filters = filtersIn(route.query);
  // What cannot be seen is never held back.
  patch(fixture("status"), statusBar(route.view));
  supplying(() => patch(fixture("view"), view(route), held));
  document.title = windowTitle(fixture("view").querySelector(".title")?.textContent);
  fixture("held").hidden = !held?.isStale;
}

function showInPlace() {
  keepingPlace(() => show(selectedRange()));
}

/**
 * Going back leads to the row that was followed.
 * @param {HashChangeEvent} event
 */
function showAnother({ oldURL }) {
  dropPunctuation();
  const left = new URL(oldURL).hash;
  scrolls.set(left, scrollY);
  releaseOrder();
  state.firstSight = {};
  getSelection()?.removeAllRanges();
  patch(fixture("view"), []);
  show();
  const link = [...fixture("view").querySelectorAll("a.name")].find(
    (it) => it.getAttribute("href") === left,
  );
  const start = link ?? fixture("view").querySelector(".title") ?? fixture("view");
  if (start instanceof HTMLElement) start.focus({ preventScroll: true });
  scrollTo(0, scrolls.get(location.hash) ?? 0);
}

addEventListener("hashchange", showAnother);
addEventListener("statechange", showInPlace);
addEventListener("choice", () => keepingPlace(show));
addEventListener("resize", showInPlace);
document.addEventListener("selectionchange", () => {
  if (!fixture("held").hidden && !selectedRange()) showInPlace();
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element && event.target.matches("[type=search], select");
  if (event.key === "/" && !isTyping && !event.ctrlKey && !event.metaKey && focusSearch())
    event.preventDefault();
});
history.scrollRestoration = "manual";
dropPunctuation();
keepCurrent();
show();
