// Text on which a decision rests, shown so that no character can hide or reorder another.

import { h } from "../lib/dom.js";

/** @import {Child} from "../lib/dom.js" */

const unseen = /((?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

/** @param {string} text @returns {Child} */
export function verbatim(text) {
  /** @param {string} character */
  const name = (character) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  return text.split(unseen).map((part, i) => (i % 2 ? h("mark", { title: "An invisible character" }, name(part)) : part));
}

/** Shows all of a call's arguments, with strings as they are meant and not as JSON escapes them. @param {unknown} input */
export function callArguments(input) {
  const entries = Object.entries(input && typeof input === "object" ? input : { input });
  return h("dl.arguments", {}, entries.map(([name, value]) => [
    h("dt", {}, verbatim(name)),
    h("dd", {}, h("pre.verbatim", {}, verbatim(typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "")))),
  ]));
}
