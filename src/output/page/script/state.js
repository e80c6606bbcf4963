// What the page shows, and what its reader has chosen. A refresh changes only the first.

export const state = {
  data: /** @type {Data} */ (JSON.parse(document.getElementById("data")?.textContent ?? "")),
  /** How far loopwatch's clock is ahead of the browser's. */
  clockOffset: 0,
  /** @type {{since: number, reason: string} | undefined} */
  outage: undefined,

  /** @type {URLSearchParams | undefined} those of the overview, for the way back to it */
  filters: undefined,
  /** @type {Map<string, boolean>} whether each section is open */
  folds: new Map(),
  /** @type {Map<string, number>} how many rows each list has been asked for */
  lengths: new Map(),
  /** @type {Map<string, {writes: Write[], place: number}>} by finding, its timeline as it was then */
  chosenWrites: new Map(),
  /**
   * What the address led to at first: the one incident or finding by its id, or "" for several.
   * The view keeps that form while others come and go.
   * @type {{incident?: string, finding?: string}}
   */
  firstSight: {},
  /** @type {{key: string, outcome: string} | undefined} */
  copied: undefined,
};

/** Has `main.js` show the state anew. */
export function changed() {
  dispatchEvent(new Event("statechange"));
}

/** The same for what the reader has asked for, which no selection holds back. */
export function chosen() {
  dispatchEvent(new Event("choice"));
}
