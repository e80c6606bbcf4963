// Why busy objects have no finding, who asks and writes the most, and what is silenced.

import { h } from "./dom.js";
import { steadied } from "./order.js";
import { viewTitle } from "./parts.js";
import { state } from "./state.js";
import { counted } from "./words.js";

export function activityView() {
  const { why, clients, busiestWriters, busiestObjects, silences } = state.data;
  return [
    why && h("section.why", {}, viewTitle(why.heading), explainedObjects(why.objects)),
    clients.length > 0 &&
      h(
        "section.clients",
        {},
        h("h2", {}, "Busiest clients"),
        h("ul.rows", {}, steadied("clients", clients, clientKey).map(clientRow)),
      ),
    h(
      "div.pair",
      {},
      ranking("Busiest writers", busiestWriters),
      ranking("Busiest objects", busiestObjects),
    ),
    silences.length > 0 &&
      h(
        "section.silences",
        {},
        h("h2", {}, "Silences"),
        h("ul.rows", {}, silences.map(silenceRow)),
      ),
  ];
}

/** @param {Explained[]} objects */
function explainedObjects(objects) {
  if (objects.length === 0) return h("p.empty", {}, "There is none.");
  const row = (/** @type {Explained} */ { name, writes, verdicts }) =>
    h(
      "li",
      { key: name },
      h("h3", {}, name, " ", h("span.faint.whole", {}, counted(writes, "write"))),
      verdicts.map((it) =>
        h(
          "p",
          {},
          h(`strong.${it.name}`, {}, `${it.name}:`),
          ` ${it.reason} `,
          it.rule && h("code.whole", {}, it.rule),
        ),
      ),
    );
  return h("ul.rows", {}, steadied("why", objects, (object) => object.name).map(row));
}

/**
 * @param {string} heading
 * @param {[string, number][]} counts
 */
function ranking(heading, counts) {
  const row = (/** @type {[string, number]} */ [name, writes]) =>
    h(
      "li.count",
      { key: name },
      h("span", {}, name),
      h("span.faint.whole", {}, counted(writes, "write")),
    );
  return (
    counts.length > 0 &&
    h("section", { key: heading }, h("h2", {}, heading), h("ul.rows", {}, counts.map(row)))
  );
}

/** @param {Data["clients"][number]} client */
function clientKey(client) {
  return client.slice(0, 3).join(" ");
}

/** @param {Data["clients"][number]} client */
function clientRow(client) {
  const [account, verb, resource, perSecond, wasted, busiest] = client;
  const terms = [
    verb === "-" ? resource : `${verb} ${resource}`,
    perSecond !== "-" && `${perSecond} a second`,
    wasted !== "-" && `${wasted} wasted`,
    busiest !== "-" && `most on ${busiest}`,
  ];
  const text = terms.filter(Boolean).join(" · ");
  return h("li", { key: clientKey(client) }, h("h3", {}, account), h("p", {}, text));
}

/** @param {Data["silences"][number]} silence */
function silenceRow([what, patterns, force, until, note]) {
  const terms = [`patterns: ${patterns}`, force, until !== "-" && `until ${until}`, note];
  return h("li", { key: what }, h("h3", {}, what), h("p", {}, terms.filter(Boolean).join(" · ")));
}
