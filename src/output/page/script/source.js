// Where data comes from after the page has opened: loopwatch, or the packed parts of a file.

import { changed, state } from "./state.js";
import { currentTime } from "./words.js";

const REFRESH_MILLIS = 5_000;
/** It pauses this many times as long as a refresh took, which bounds what it costs loopwatch. */
const REST = 20;
const LONGEST_PAUSE_MILLIS = 30_000;
const TIMEOUT_MILLIS = 20_000;

/** The findings whose details the view has asked for, and those that the source was asked for. */
const onScreen = /** @type {Set<string>} */ (new Set());
let requested = /** @type {Set<string>} */ (new Set());
let isRefreshing = false;
let refreshTimer = 0;

/**
 * `undefined` until they have been read.
 * @param {Finding} finding
 * @returns {Details | undefined}
 */
export function detailsOf({ id }) {
  onScreen.add(id);
  return state.data.details[id];
}

/**
 * Reads the details that the view lacked.
 * @param {() => void} show
 */
export function supplying(show) {
  onScreen.clear();
  show();
  const lacking = [...onScreen].filter((id) => !state.data.details[id] && !requested.has(id));
  if (state.data.isLive && lacking.length > 0) void refresh();
  else for (const id of lacking) void unpack(id);
}

/** @param {string} id */
async function unpack(id) {
  requested.add(id);
  const { incidents, partSize, details } = state.data;
  const place = incidents.flatMap((it) => it.findings).findIndex((finding) => finding.id === id);
  const part = document.querySelectorAll("script.part")[Math.floor(place / partSize) - 1];
  const bytes = Uint8Array.from(atob(part.textContent ?? ""), (byte) => byte.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  Object.assign(details, await new Response(text).json());
  changed();
}

export function keepCurrent() {
  const { isLive, now } = state.data;
  // "12m ago" grows old in a file too.
  setInterval(changed, REFRESH_MILLIS);
  if (!isLive) return;
  state.clockOffset = (now ?? Date.now()) - Date.now();
  refreshTimer = setTimeout(refresh, REFRESH_MILLIS);
  document.addEventListener("visibilitychange", refresh);
}

/** A tab that nobody sees does not ask, and catches up when it is shown. */
async function refresh() {
  if (isRefreshing || document.hidden) return;
  clearTimeout(refreshTimer);
  const began = performance.now();
  [isRefreshing, requested] = [true, new Set(onScreen)];
  try {
    take(await fetched([...requested]));
  } catch (error) {
    state.outage = { since: state.outage?.since ?? currentTime(), reason: explained(error) };
  }
  isRefreshing = false;
  const rest = state.outage
    ? 0
    : Math.min(REST * (performance.now() - began), LONGEST_PAUSE_MILLIS);
  refreshTimer = setTimeout(refresh, Math.max(REFRESH_MILLIS, rest));
  changed();
}

/**
 * @param {string[]} ids
 * @returns {Promise<Data>}
 */
async function fetched(ids) {
  const signal = AbortSignal.timeout(TIMEOUT_MILLIS);
  const response = await fetch(`page.json?details=${ids.join(",")}`, { signal });
  if (!response.ok) throw response;
  return response.json();
}

/**
 * A browser's own words for these differ, and help nobody.
 * @param {unknown} error
 */
function explained(error) {
  const status = error instanceof Response ? error.status : 0;
  if (error instanceof SyntaxError || status === 401 || status === 403)
    return "Your login may have run out. Reload the page.";
  if (status > 0) return `It may be restarting: the answer has the status ${status}.`;
  if (error instanceof DOMException) return "It takes too long to answer.";
  return "It cannot be reached. If you use kubectl port-forward, start that again.";
}

/** @param {Data} data */
function take(data) {
  // A section may have been opened while the answer was on its way.
  for (const id of onScreen) data.details[id] ??= state.data.details[id];
  state.clockOffset = (data.now ?? Date.now()) - Date.now();
  [state.data, state.outage] = [data, undefined];
}
