// What would keep someone from reading or working the page as it stands.

const SMALLEST_FONT = 12;
/** As WCAG's level AA asks. */
const LEAST_CONTRAST = 4.5;
const SMALLEST_TARGET = 24;

export function flaws() {
  const root = document.documentElement;
  const worded = [...document.querySelectorAll("body *")].filter(
    (element) =>
      element.checkVisibility() &&
      [...element.childNodes].some((node) => node instanceof Text && node.data.trim()),
  );
  const controls = [...document.querySelectorAll("a, button, summary, input, select")];
  return [
    root.scrollWidth > screen.width && `the page is ${root.scrollWidth} px wide`,
    ...worded.map(textFlaw),
    ...controls.map((control) => !nameOf(control) && `${control.outerHTML} has no name`),
    ...[...document.querySelectorAll(".lanes")].flatMap(timelineFlaws),
  ].filter(Boolean);
}

/** @param {Element} control */
function nameOf(control) {
  return control.getAttribute("aria-label") ?? (control.closest("label") ?? control).textContent;
}

/** @param {Element} element */
function textFlaw(element) {
  const { color, fontSize } = getComputedStyle(element);
  const [darker, lighter] = [color, backgroundOf(element)].map(luminance).sort((a, b) => a - b);
  const contrast = (lighter + 0.05) / (darker + 0.05);
  if (contrast < LEAST_CONTRAST) return `"${element.textContent}" has a contrast of ${contrast}`;
  return Number.parseFloat(fontSize) < SMALLEST_FONT && `"${element.textContent}" is ${fontSize}`;
}

/**
 * @param {Element | null} element
 * @returns {string}
 */
function backgroundOf(element) {
  if (!element) return "rgb(255, 255, 255)";
  const colour = getComputedStyle(
    element,
    element.matches(".mark") ? "::before" : null,
  ).backgroundColor;
  return colour.startsWith("rgba") ? backgroundOf(element.parentElement) : colour;
}

/** @param {string} colour */
function luminance(colour) {
  const linear = (colour.match(/\d+/g) ?? []).map(
    (part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4,
  );
  return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
}

/** @param {Element} lanes */
function timelineFlaws(lanes) {
  const frame = lanes.getBoundingClientRect();
  const marks = [...lanes.querySelectorAll(".mark")].map((mark) => mark.getBoundingClientRect());
  const names = [...lanes.querySelectorAll(".lane span")].map((name) =>
    name.getBoundingClientRect(),
  );
  return marks.map((mark, n) => {
    const covers = (/** @type {DOMRect} */ other) =>
      other.left < mark.right &&
      mark.left < other.right &&
      other.top < mark.bottom &&
      mark.top < other.bottom;
    if ([...marks.slice(0, n), ...names].some(covers)) return `mark ${n} covers something`;
    if (n > 0 && mark.left <= marks[n - 1].left) return `mark ${n} is out of order`;
    if (mark.left < frame.left || mark.right > frame.right) return `mark ${n} is out of its frame`;
    return Math.min(mark.width, mark.height) < SMALLEST_TARGET && `mark ${n} is too small to touch`;
  });
}
