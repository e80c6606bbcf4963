// Which cluster the page is about, what is watched there, and what cannot be seen.

import { h } from "./dom.js";
import { fold } from "./parts.js";
import { prose } from "./prose.js";
import { state } from "./state.js";
import { counted } from "./words.js";

/** "prod-eu · Kubernetes v1.34.3", as far as that is known. */
export function clusterLine() {
  const { cluster, version } = state.data.origin;
  return [cluster, version && `Kubernetes ${version}`].filter(Boolean).join(" · ");
}

/** Without it, a page with no incident would look the same for a loopwatch that sees little. */
export function scopeCard() {
  const { origin, basis, blindSpots, gaps, isLive } = state.data;
  const { watched, place } = origin;
  const names = () => h("p.names", {}, watched.join(", "));
  const resources = `${counted(watched.length, "resource")} ${place}`;
  const unseen = [
    ...(gaps.length > 0 ? ["What the notice at the top names."] : []),
    ...blindSpots,
    "Loops that look like normal work.",
  ];
  return h(
    "section.card.scope",
    {},
    h("h2", {}, isLive ? "What is watched" : "What was looked at"),
    h("p", {}, place ? `${resources} of ${origin.cluster ?? "this cluster"}.` : `${basis}.`),
    watched.length > 0 && fold("watched", "Their names", names),
    h("h2", {}, "What cannot be seen"),
    h(
      "ul",
      {},
      unseen.map((line) => h("li", {}, prose(line))),
    ),
  );
}
