// Describes elements, and changes the document to match without disturbing its reader.

const SVG_TAGS = new Set(["svg", "path", "line"]);

/** @type {WeakMap<Node, View>} */
const shownAs = new WeakMap();

/**
 * A string among the children is always text. The prop `key` says which element it was before.
 * @param {string} selector a tag with its classes, such as `p.note`
 * @param {Record<string, unknown>} props attributes, and handlers such as `onclick`
 * @param {Content[]} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const all = classes.length > 0 ? { class: classes.join(" "), ...props } : props;
  return { tag, props: all, children: flattened(children) };
}

/**
 * @param {Content} content
 * @returns {(View | string)[]}
 */
function flattened(content) {
  if (Array.isArray(content)) return content.flatMap(flattened);
  if (typeof content === "number") return [String(content)];
  return content ? [/** @type {View | string} */ (content)] : [];
}

/**
 * @param {Element} parent
 * @param {Content} content
 * @param {Hold} [held] its text is neither changed nor removed
 */
export function patch(parent, content, held) {
  const isHeld = (/** @type {Node} */ node) => held?.range.intersectsNode(node) ?? false;
  const unlessHeld = (/** @type {Node} */ node, /** @type {() => void} */ change) => {
    if (held && isHeld(node)) held.isStale = true;
    else change();
  };
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of parent.childNodes) {
    const name = identity(shownAs.get(node) ?? "");
    unused.set(name, [...(unused.get(name) ?? []), node]);
  }
  const nodes = flattened(content).map((view) => {
    const node = unused.get(identity(view))?.shift() ?? created(view);
    if (typeof view !== "string") update(/** @type {Element} */ (node), view, held);
    else if (node.nodeValue !== view) unlessHeld(node, () => Reflect.set(node, "nodeValue", view));
    return node;
  });
  const leftOver = new Set([...unused.values()].flat());
  for (const node of leftOver) unlessHeld(node, () => node.remove());

  // A node that moves loses the focus and the selection, so the others move around it.
  let next = parent.firstChild;
  for (const node of nodes) {
    while (next && leftOver.has(next)) next = next.nextSibling;
    const stays = node === next || isHeld(node) || node.contains(document.activeElement);
    if (stays) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {View | string} view */
function identity(view) {
  return typeof view === "string" ? "" : `${view.tag} ${view.props.key ?? view.props.class}`;
}

/** @param {View | string} view */
function created(view) {
  if (typeof view === "string") return document.createTextNode(view);
  if (SVG_TAGS.has(view.tag))
    return document.createElementNS("http://www.w3.org/2000/svg", view.tag);
  return document.createElement(view.tag);
}

/**
 * @param {Element} element
 * @param {View} view
 * @param {Hold} [held]
 */
function update(element, view, held) {
  const before = shownAs.get(element)?.props ?? {};
  shownAs.set(element, view);
  // A select needs its options before its value.
  patch(element, view.children, held);
  for (const name of Object.keys({ ...before, ...view.props })) {
    const value = view.props[name];
    if (name.startsWith("on") || name === "value" || name === "checked") {
      if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (name !== "key" && value !== before[name]) {
      if (value === false || value === undefined) element.removeAttribute(name);
      else element.setAttribute(name, value === true ? "" : String(value));
    }
  }
}

/** The text that is selected, if any is. */
export function selectedRange() {
  const selection = getSelection();
  return selection && !selection.isCollapsed ? selection.getRangeAt(0) : undefined;
}

/**
 * Keeps what is being read at its height on the screen. Not every browser does, and at the very
 * top, what is new should show.
 * @param {() => void} change
 */
export function keepingPlace(change) {
  const top = (/** @type {Element} */ element) => element.getBoundingClientRect().top;
  const start = selectedRange()?.startContainer;
  const selected = start instanceof Element ? start : start?.parentElement;
  const visible = [0.3, 0.5, 0.7].map((y) =>
    document.elementFromPoint(innerWidth / 2, y * innerHeight),
  );
  const anchors = [selected, ...visible].flatMap((element) => {
    const isOnScreen = element && top(element) >= 0 && top(element) < innerHeight;
    return isOnScreen && scrollY > 0 ? [{ element, was: top(element) }] : [];
  });
  change();
  const anchor = anchors.find(({ element }) => element.isConnected);
  if (anchor && top(anchor.element) !== anchor.was) scrollBy(0, top(anchor.element) - anchor.was);
}

/** @param {string} id of an element that the page comes with */
export function fixture(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
