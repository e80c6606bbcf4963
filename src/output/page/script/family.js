// The members of a `spawn`, each as a bar from its birth to its end.

import { h } from "./dom.js";
import { ACTIONS, timeAxis } from "./timeline.js";
import { counted, roughly } from "./words.js";

/** @typedef {{name: string, birth?: Write, end?: Write}} Life */

const MAX_LIVES = 8;

/** @param {Write[]} writes */
export function familyChart(writes) {
  const lives = livesIn(writes).slice(-MAX_LIVES);
  if (lives.length === 0) return undefined;
  const start = Math.min(...lives.map(({ birth, end }) => (birth ?? end)?.at ?? Infinity));
  const end = writes[writes.length - 1].at;
  const percent = (/** @type {number} */ time) => (100 * (time - start)) / Math.max(end - start, 1);
  const row = (/** @type {Life} */ life) => {
    const style = `left: ${percent(life.birth?.at ?? start)}%; right: ${100 - percent(life.end?.at ?? end)}%`;
    const bar = h(`span.life${life.birth ? ".born" : ""}${life.end ? ".ended" : ""}`, {
      key: "bar",
      style,
    });
    const label = h("p", {}, h("code", {}, life.name), " ", h("span.faint", {}, lifeStory(life)));
    return h("li", { key: life.name }, label, h("div.track", { "aria-hidden": "true" }, bar));
  };
  const caption = h(
    "figcaption",
    {},
    `The last ${counted(lives.length, "new object")}, and how each ended`,
  );
  return h("figure.family", {}, caption, h("ul", {}, lives.map(row)), timeAxis(start, end));
}

/** @param {Write[]} writes */
function livesIn(writes) {
  /** @type {Map<string, Life>} */
  const lives = new Map();
  for (const write of writes) {
    if (write.member === undefined || write.action === "updated") continue;
    const life = lives.get(write.member) ?? { name: write.member };
    life[write.action === "created" ? "birth" : "end"] ??= write;
    lives.set(write.member, life);
  }
  return [...lives.values()];
}

/** @param {Life} life */
function lifeStory({ birth, end }) {
  if (!end) return "has not ended";
  const age = birth ? ` after ${roughly(end.at - birth.at)}` : ", created earlier";
  return `${ACTIONS[end.action].means}${end.reason ? ` (${end.reason})` : ""}${age}`;
}
