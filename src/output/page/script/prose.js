// Shows the commands in a sentence as code. A name from the cluster can have backticks too, so only
// a command that loopwatch vouches for counts.

import { h } from "./dom.js";
import { copyButton } from "./parts.js";

const COMPLETE = [
  "loopwatch check",
  "loopwatch hpa",
  "loopwatch silences",
  "kubectl api-resources",
];
const MENTIONED = [
  "loopwatch scan",
  "loopwatch replay",
  "loopwatch lint -- kustomize build FOLDER",
  "helm get manifest",
  "ulimit -n",
];

/**
 * @param {string} text
 * @param {(string | null)[]} [commands] each gets a button
 * @param {string | null} [copiedElsewhere] a command whose button is beside its risk
 * @returns {Content}
 */
export function prose(text, commands = [], copiedElsewhere = null) {
  const withButton = [...commands, ...COMPLETE];
  const known = [copiedElsewhere, ...withButton, ...MENTIONED];
  const command = known.find((it) => it && text.includes(`\`${it}\``));
  if (!command) return text;
  const start = text.indexOf(`\`${command}\``);
  const [before, after] = [text.slice(0, start), text.slice(start + command.length + 2)].map(
    (part) => prose(part, commands, copiedElsewhere),
  );
  const button = withButton.includes(command) && [" ", copyButton(command, "Copy", command)];
  return [before, h("code.command", {}, command), button, after];
}
