// Markdown as models write it, unfinished as it may be. HTML stays text, and an image is only a link.

import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */
/** @typedef {(lines: string[], at: number, depth: number) => [Child, number] | null} Block It returns the line after its last. */

const maxLength = 200_000; // longer text is shown as it is
const maxDepth = 8;

const fence = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})/;
const heading = /^ {0,3}(#{1,6}) (.*)/;
const rule = /^ {0,3}([-*_])(?: *\1){2,} *$/;
const quote = /^ {0,3}> ?/;
const bullet = /^( *)(?:[-*+]|(\d{1,9})[.)]) +/;
const divider = /^(?=.*\|)(?=.*-)[-:| ]+$/;

// Every repetition is bounded, so the time grows in step with the text.
const span = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?!`)(?<code>.{1,1000}?)(?<!`)\k<ticks>(?!`)/,
    /!?\[(?<label>[^[\]]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"]{0,200}")?\)/,
    /(?<url>https?:\/\/[^\s<>]{0,2000}[^\s<>.,;:!?)\]'"*])/,
    /(?:\*\*|(?<!\w)__)(?<strong>\S.{0,1000}?)(?<!\s)(?:\*\*(?!\*)|__(?!\.?\w))/,
    /~~(?<del>\S.{0,1000}?)~~/,
    /(?<![\w*])(?<mark>[*_])(?<em>[^\s*_].{0,1000}?)(?<!\s)\k<mark>(?![\w*])/,
  ].map((part) => part.source).join("|"),
  "gs",
);

/** @param {string} text */
export function markdown(text) {
  return h("div.prose", { memo: text }, () => (text.length > maxLength ? h("pre", {}, text) : blocks(text.split(/\r?\n/), 0)));
}

/** @param {string[]} lines @param {number} depth @returns {Child[]} */
function blocks(lines, depth) {
  if (depth > maxDepth) return [h("p", {}, lines.join("\n"))];
  /** @type {Child[]} */
  const found = [];
  for (let at = 0; (at = until(lines, at, (line) => line.trim() !== "")) < lines.length; ) {
    const [block, next] = code(lines, at, depth) ?? single(lines, at, depth) ?? quoted(lines, at, depth) ??
      list(lines, at, depth) ?? table(lines, at, depth) ?? paragraph(lines, at);
    found.push(block);
    at = next;
  }
  return found;
}

/** @param {string[]} lines @param {number} from @param {(line: string, at: number) => boolean} ends */
function until(lines, from, ends) {
  let at = from;
  while (at < lines.length && !ends(lines[at], at)) at++;
  return at;
}

/** @param {string} line */
const indent = (line) => line.length - line.trimStart().length;

/** @param {string} line @param {number} width */
const outdent = (line, width) => line.slice(Math.min(width, indent(line)));

/** @type {Block} */
function code(lines, at) {
  const open = fence.exec(lines[at]);
  if (!open) return null;
  const end = until(lines, at + 1, (line) => line.trim().startsWith(open[2]) && /^[`~]+$/.test(line.trim()));
  const body = lines.slice(at + 1, end).map((line) => outdent(line, open[1].length));
  return [h("pre", {}, h("code", {}, body.join("\n"))), end + 1];
}

/** @type {Block} */
function single(lines, at) {
  const title = heading.exec(lines[at]);
  if (title) return [h(`h${Math.min(title[1].length + 2, 6)}`, {}, inline(title[2])), at + 1];
  return rule.test(lines[at]) ? [h("hr"), at + 1] : null;
}

/** @type {Block} */
function quoted(lines, at, depth) {
  const end = until(lines, at, (line) => !quote.test(line));
  return end > at ? [h("blockquote", {}, blocks(lines.slice(at, end).map((line) => line.replace(quote, "")), depth + 1)), end] : null;
}

/** @type {Block} */
function list(lines, from, depth) {
  const first = bullet.exec(lines[from]);
  if (!first) return null;
  const items = [];
  let at = from;
  for (let item; (item = bullet.exec(lines[at] ?? "")) && !item[2] === !first[2]; ) {
    const width = item[0].length;
    const end = until(lines, at + 1, (line) => line.trim() !== "" && indent(line) <= first[1].length);
    const head = lines[at].slice(width).replace(/^\[ \] /, "☐ ").replace(/^\[x\] /i, "☑ ");
    items.push(h("li", {}, blocks([head, ...lines.slice(at + 1, end).map((line) => outdent(line, width))], depth + 1)));
    at = end;
  }
  return [h(first[2] ? "ol" : "ul", { start: first[2] }, items), at];
}

/** @param {string[]} lines @param {number} at */
const startsTable = (lines, at) => lines[at].includes("|") && divider.test(lines[at + 1] ?? "");

/** @type {Block} */
function table(lines, at) {
  if (!startsTable(lines, at)) return null;
  /** @param {string} line @param {string} tag */
  const row = (line, tag) => h("tr", {}, line.trim().replace(/^\||\|$/g, "").split(/(?<!\\)\|/).map((cell) => h(tag, {}, inline(cell.trim().replaceAll("\\|", "|")))));
  const end = until(lines, at + 2, (line) => !line.includes("|"));
  return [h("table", {}, h("thead", {}, row(lines[at], "th")), h("tbody", {}, lines.slice(at + 2, end).map((line) => row(line, "td")))), end];
}

/** @param {string[]} lines @param {number} at @returns {[Child, number]} */
function paragraph(lines, at) {
  const end = until(lines, at + 1, (line, i) => !line.trim() || startsTable(lines, i) || [fence, heading, rule, quote, bullet].some((start) => start.test(line)));
  return [h("p", {}, inline(lines.slice(at, end).join("\n"))), end];
}

/** @param {string} text @returns {Child[]} */
function inline(text, depth = 0) {
  if (depth > maxDepth) return [text];
  /** @type {Child[]} */
  const parts = [];
  let at = 0;
  for (const match of text.matchAll(span)) {
    parts.push(text.slice(at, match.index), styled(match, depth + 1));
    at = match.index + match[0].length;
  }
  return [...parts, text.slice(at)];
}

/** @param {RegExpMatchArray} match @param {number} depth @returns {Child} */
function styled(match, depth) {
  const found = match.groups ?? {};
  const address = found.url ?? found.target;
  if (found.code) return h("code", {}, found.code);
  if (address && /^(https?:\/\/|mailto:)/i.test(address)) {
    const label = found.label?.replaceAll("`", "") || address;
    // A label is the model's word for where the link leads, so the real host stands beside it.
    const shown = label === address ? label : `${label} (${URL.parse(address)?.host || address})`;
    return h("a", { href: address, title: address, target: "_blank", rel: "noopener noreferrer" }, shown);
  }
  const tag = ["strong", "del", "em"].find((name) => found[name]);
  return tag ? h(tag, {}, inline(found[tag], depth)) : (found.escaped ?? match[0]);
}
