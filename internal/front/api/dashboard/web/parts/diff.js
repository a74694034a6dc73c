// A unified diff, file by file.

import { h } from "../lib/dom.js";
import { empty, notice } from "./ui.js";
import { verbatim } from "./verbatim.js";

/** @typedef {{kind: string, text: string, before?: number, after?: number}} Line */
/** @typedef {{name: string, lines: Line[]}} File */

const maxLines = 5000; // of all files together

/** @param {string[]} lines */
function parse(lines) {
  /** @type {File[]} */
  const files = [];
  let before = 0, after = 0, inHunk = false;
  for (const line of lines) {
    const starts = line.startsWith("diff --git ");
    if (starts || files.length === 0) {
      files.push({ name: starts ? line.slice(line.lastIndexOf(" b/") + 3) : "Changes", lines: [] });
      inHunk = false;
    }
    const file = files[files.length - 1];
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after, inHunk] = [Number(hunk[1]), Number(hunk[2]), true];
      file.lines.push({ kind: "hunk", text: line });
    } else if (!inHunk) {
      if (/^(\+\+\+|---) (?!\/dev\/null)/.test(line)) file.name = line.slice(4).replace(/^("?)[ab]\//, "$1").trimEnd();
      else if (/^((old|new|deleted) (file )?mode|rename |Binary |GIT binary)/.test(line)) file.lines.push({ kind: "hunk", text: line });
    } else if (line[0] === "+") file.lines.push({ kind: "added", text: line, after: after++ });
    else if (line[0] === "-") file.lines.push({ kind: "removed", text: line, before: before++ });
    else if (line[0] === " ") file.lines.push({ kind: "", text: line, before: before++, after: after++ });
    else if (line) file.lines.push({ kind: "hunk", text: line });
  }
  return files;
}

/** @param {number} added @param {number} removed */
export const tally = (added, removed) => h("span.tally", {}, h("span.good", {}, `+${added}`), " ", h("span.bad", {}, `−${removed}`));

/** @param {File} file */
function fileView({ name, lines }) {
  /** @param {string} kind */
  const total = (kind) => lines.filter((line) => line.kind === kind).length;
  return h("details.diff", { open: true },
    h("summary", {}, h("span.mono.grow", {}, verbatim(name)), tally(total("added"), total("removed"))),
    h("table", {}, h("tbody", {}, lines.map(({ kind, text, before, after }) =>
      h("tr", { class: kind }, h("td", {}, before), h("td", {}, after), h("td.verbatim", {}, verbatim(text)))))));
}

/** @param {api.Diff} changes */
export function diffView({ diff, truncated }) {
  if (!diff) return empty("No changes", "No file differs from where the work began.");
  return h("div.stack", { memo: diff }, () => {
    const lines = diff.split(/\r?\n/);
    return [
      (truncated || lines.length > maxLines) && notice("warn", "This is only the start of a long diff. Read the rest in a terminal."),
      parse(lines.slice(0, maxLines)).map(fileView),
    ];
  });
}
