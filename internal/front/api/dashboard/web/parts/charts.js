// Charts of what the daemon's turns used.

import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";

/** @typedef {{of: (usage: api.Usage) => number, spell: (amount: number) => string}} Measure */

const colours = 6; // the last one stands for all further agents

/** @param {api.Usage[]} usage @param {Measure} measure */
export const sum = (usage, measure) => usage.reduce((total, each) => total + measure.of(each), 0);

/** @param {api.Usage[]} usage @param {Measure} measure */
function ranked(usage, measure) {
  return [...new Set(usage.map((each) => each.agentId))]
    .map((agent) => ({ agent, amount: sum(usage.filter((each) => each.agentId === agent), measure) }))
    .toSorted((a, b) => b.amount - a.amount)
    .map(({ agent, amount }, i) => ({ agent, amount, colour: `series-${Math.min(i, colours - 1)}` }));
}

/** Spells a date as the API does. @param {Date} date */
export const dayKey = (date) => new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);

/** Rounds up to a number that halves well. @param {number} amount */
function ceiling(amount) {
  const power = 10 ** Math.floor(Math.log10(amount || 1));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= amount) ?? 10);
}

/** Widths are percentages, so the chart fits any screen while its text keeps its size. @param {api.Usage[]} usage @param {Measure} measure @param {number} length in days */
export function byDay(usage, measure, length) {
  const [top, height] = [10, 160];
  const agents = ranked(usage, measure);
  const days = Array.from({ length }, (_, i) => {
    const date = new Date();
    date.setDate(date.getDate() + i + 1 - length);
    return { date, used: usage.filter((each) => each.day === dayKey(date)) };
  });
  const most = ceiling(Math.max(...days.map(({ used }) => sum(used, measure))));
  const summary = days.filter(({ used }) => used.length > 0).map(({ date, used }) => `${day(date)}: ${measure.spell(sum(used, measure))}`);
  return h("svg.chart.scaled", { height: top + height + 24, role: "img", "aria-label": summary.join(", ") },
    [0, 0.5, 1].map((part) => h("line", { x1: 0, x2: "100%", y1: top + height * part, y2: top + height * part })),
    days.map(({ date, used }, i) => {
      let y = top + height;
      return agents.map(({ agent, colour }) => {
        const amount = sum(used.filter((each) => each.agentId === agent), measure);
        const tall = (height * amount) / most;
        y -= tall;
        return amount > 0 && h("rect", { class: colour, x: `${(100 * (i + 0.15)) / length}%`, width: `${70 / length}%`, y, height: tall, rx: 1.5 },
          h("title", {}, `${day(date)}, ${agent}: ${measure.spell(amount)}`));
      });
    }),
    [0, 0.5, 1].map((part) => h("text", { x: -8, y: top + height * part + 4, "text-anchor": "end" }, measure.spell(most * (1 - part)))),
    ["start", "middle", "end"].map((anchor, i) =>
      h("text", { x: `${50 * i}%`, y: top + height + 18, "text-anchor": anchor }, day(days[Math.round((i * (length - 1)) / 2)].date))));
}

/** It is also the legend of the chart by day. @param {api.Usage[]} usage @param {Measure} measure */
export function byAgent(usage, measure) {
  const agents = ranked(usage, measure);
  return agents.map(({ agent, amount, colour }) =>
    h("div", { key: agent },
      h("div.spread.small", {}, h("span", {}, agent), h("strong", {}, measure.spell(amount))),
      h("svg.chart", { width: "100%", height: 8, "aria-hidden": "true" },
        h("rect.track", { width: "100%", height: 8, rx: 4 }),
        h("rect", { class: colour, width: `${(100 * amount) / (agents[0].amount || 1)}%`, height: 8, rx: 4 }))));
}
