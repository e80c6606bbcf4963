// The address's fragment, which says what is shown: `#incident/ID?namespace=shop`.

/** @returns {Route} */
export function currentRoute() {
  const [, view = "", id = "", query] = location.hash.match(/^#([^/?]*)\/?([^?]*)\??(.*)/) ?? [];
  return { view, id, query: new URLSearchParams(query) };
}

/** A link in a sentence or a chat takes along what follows it. Ours encode all of these but the dot. */
export function dropPunctuation() {
  const bare = location.hash.replace(/[.,;:!?)\]']+$/, "");
  // A browser encodes these two, so they are dropped only after what cannot end in them.
  const unquoted = bare.replace(
    /^(#activity|#\w+\/[\da-f-]+|.*pattern=\w+)(%22|%3E|[.,)])+$/,
    "$1",
  );
  if (unquoted !== location.hash) replaceAddress(unquoted);
}

/**
 * @param {string} view
 * @param {URLSearchParams} [query]
 */
export function address(view, id = "", query = undefined) {
  const parameters = query?.toString();
  return `#${view}${id && `/${id}`}${parameters ? `?${parameters}` : ""}`;
}

/**
 * Adds no step to the history.
 * @param {Record<string, string>} parameters an empty one is removed
 */
export function amendRoute(parameters) {
  const { view, id, query } = currentRoute();
  for (const [name, value] of Object.entries(parameters)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  replaceAddress(address(view, id, query));
}

/** @param {string} fragment */
export function replaceAddress(fragment) {
  history.replaceState(history.state, "", fragment);
}
