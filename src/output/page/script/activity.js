// Why busy objects have no finding, who asks and writes the most, and what is silenced.

import { h } from "./dom.js";
import { currentOf } from "./filter.js";
import { steadied } from "./order.js";
import { viewTitle } from "./parts.js";
import { prose } from "./prose.js";
import { address } from "./route.js";
import { state } from "./state.js";
import { counted, objectName } from "./words.js";

export function activityView() {
  const { why, clients, busiestWriters, busiestObjects, silences } = state.data;
  return [
    h("section", {}, viewTitle("Activity")),
    why && verdictLists(why),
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
      ranking("Busiest writers", busiestWriters, (it, name) => it.writers.includes(name)),
      ranking("Busiest objects", busiestObjects, (it, name) => objectName(it) === name),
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

/** @param {NonNullable<Data["why"]>} why */
function verdictLists({ isNamed, objects }) {
  const isHealthy = (/** @type {Explained} */ { verdicts }) =>
    verdicts.every(({ name }) => name === "healthy");
  const others = isNamed ? "Verdicts" : "Busy, and not known to be healthy";
  return [
    explainedObjects(
      "doubt",
      others,
      objects.filter((it) => !isHealthy(it)),
    ),
    explainedObjects("why", "Busy but healthy", objects.filter(isHealthy)),
  ];
}

/**
 * @param {string} list
 * @param {string} heading
 * @param {Explained[]} objects
 */
function explainedObjects(list, heading, objects) {
  if (objects.length === 0) return undefined;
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
  const rows = steadied(list, objects, (object) => object.name).map(row);
  return h(`section.${list}`, {}, h("h2", {}, heading), h("ul.rows", {}, rows));
}

/**
 * @param {string} heading
 * @param {[string, number][]} counts
 * @param {(finding: Finding, name: string) => boolean} isAbout
 */
function ranking(heading, counts, isAbout) {
  const findings = state.data.incidents.flatMap((incident) => incident.findings);
  const loopOf = (/** @type {string} */ name) => {
    const finding = currentOf(findings.filter((it) => isAbout(it, name)))[0];
    const label = finding?.state ? `${finding.state} finding` : "open finding";
    return finding && [" ", h("a.whole", { href: address("finding", finding.id) }, label)];
  };
  const row = (/** @type {[string, number]} */ [name, writes]) =>
    h(
      "li.count",
      { key: name },
      h("span", {}, name, loopOf(name)),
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
  return h(
    "li",
    { key: what },
    h("h3", {}, what),
    h("p", {}, prose(terms.filter(Boolean).join(" · "))),
  );
}
