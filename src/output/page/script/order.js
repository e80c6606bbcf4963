// Keeps a list still while it is read. Load moves with every write, and the ranking with it.

/** @type {Map<string, Map<string, number>>} for each list, the places of its rows */
const places = new Map();

/**
 * Rows that were shown before keep their order, and new ones come in where they rank.
 * @template Row
 * @param {string} list
 * @param {Row[]} ranked
 * @param {(row: Row) => string} keyOf a row whose key changes is new
 */
export function steadied(list, ranked, keyOf) {
  const before = places.get(list);
  const rows = ranked.map((row) => ({ row, place: before?.get(keyOf(row)) ?? -1 }));
  const known = rows.filter(({ place }) => place >= 0).sort((a, b) => b.place - a.place);
  const steady = rows.map((it) => (it.place < 0 ? it : (known.pop() ?? it)).row);
  places.set(list, new Map(steady.map((row, place) => [keyOf(row), place])));
  return steady;
}

/** The reader has turned to something else, so every list may go by its ranking again. */
export function releaseOrder() {
  places.clear();
}
