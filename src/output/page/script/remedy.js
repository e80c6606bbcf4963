// A cause with its fix, and the stopgap. Each button to copy stands right under the risk.

import { h } from "./dom.js";
import { copyButton, definitions } from "./parts.js";
import { prose } from "./prose.js";

/**
 * @param {string} key
 * @param {Cause} cause
 */
export function causeAndFix(key, cause) {
  const { heading, code, evidence, instruction, setting, command, check, risk } = cause;
  // A file takes the risk along as a comment. Not every shell would.
  const file = [`# Risk: ${risk}`, ...setting, ""].join("\n");
  // What is copied gets pasted into a file or a shell, so a sentence has no button.
  const buttons = [
    setting.length > 0 && copyButton(key, "Copy fix", file),
    command && copyButton(`${key} command`, "Copy command", command),
  ];
  const rows = definitions([
    [heading, [prose(evidence, [check]), " ", h("span.faint.whole", {}, `(${code})`)]],
    [
      "Fix",
      [
        h("p", {}, prose(instruction, [check], command)),
        setting.length > 0 && h("pre.snippet.yaml", { tabindex: 0 }, setting.join("\n")),
      ],
    ],
    ["Risk", risking(risk, buttons)],
  ]);
  return h("section.cause", {}, rows);
}

/**
 * @param {string} key
 * @param {Stopgap} stopgap
 */
export function stopgapOf(key, { action, command, undo, risk }) {
  const rows = definitions([
    ["Stopgap", [h("p", {}, action), snippet(command)]],
    ["Risk", risking(risk, [copyButton(key, "Copy stopgap", command)])],
    ["Undo", [snippet(undo), copyButton(`${key} undo`, "Copy undo", undo)]],
  ]);
  return h("section.stopgap", {}, rows);
}

/**
 * @param {string} risk
 * @param {Content[]} buttons
 */
function risking(risk, buttons) {
  return [h("p.risk", {}, risk), buttons.some(Boolean) && h("p.buttons", {}, buttons)];
}

/** @param {string} text */
function snippet(text) {
  return h("pre.snippet", { tabindex: 0 }, text);
}
