// A task graph, drawn from left to right with each task after all that it needs.

import { h } from "../lib/dom.js";
import { describe } from "./ui.js";

const [width, height, gapX, gapY, margin] = [168, 56, 64, 24, 12];
const maxLabel = 17;

/** @param {api.Spec} spec */
export const needs = (spec) => [...new Set([...(spec.dependsOn ?? []), ...(spec.contextFrom ?? [])])];

/** Places each task as near as it can to the height of what it needs. @param {api.Spec[]} specs */
function layOut(specs) {
  /** @type {Map<string, {x: number, y: number}>} */
  const places = new Map();
  /** @param {api.Spec} spec */
  const wish = (spec) => needs(spec).reduce((total, id) => total + (places.get(id)?.y ?? 0), 0) / needs(spec).length || margin;
  for (let column = 0; column < specs.length; column++) {
    const ready = specs.filter((spec) => !places.has(spec.id) && needs(spec).every((id) => places.has(id)));
    let free = margin;
    for (const spec of ready.toSorted((a, b) => wish(a) - wish(b))) {
      const y = Math.max(free, wish(spec));
      places.set(spec.id, { x: margin + column * (width + gapX), y });
      free = y + height + gapY;
    }
  }
  return places;
}

/** @param {api.Graph} graph @param {string} chosen @param {(id: string) => void} choose */
export function dag({ request, tasks }, chosen, choose) {
  const places = layOut(request.tasks);
  /** @param {string} id */
  const place = (id) => places.get(id) ?? { x: 0, y: 0 };
  const edges = request.tasks.flatMap((spec) => needs(spec).map((id) => {
    const [x1, y1, x2, y2] = [place(id).x + width, place(id).y + height / 2, place(spec.id).x - 2, place(spec.id).y + height / 2];
    const bend = x2 - gapX / 2;
    return h("g.edge", { class: [id, spec.id].includes(chosen) && "chosen" },
      h("path", { class: !spec.dependsOn?.includes(id) && "context", d: `M${x1} ${y1}H${x2 - gapX + 2}C${bend} ${y1} ${bend} ${y2} ${x2 - 6} ${y2}H${x2}` }),
      h("path", { d: `M${x2 - 6} ${y2 - 4}l6 4l-6 4` }));
  }));
  const nodes = tasks.map(({ id, state }, i) => {
    const [words, tone] = describe(state);
    /** @param {KeyboardEvent} event */
    const onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(id);
    };
    return h("g.node", {
      key: id, class: tone, transform: `translate(${place(id).x} ${place(id).y})`,
      role: "button", tabindex: 0, "aria-pressed": String(id === chosen), "aria-label": `${id}: ${words}`, onclick: () => choose(id), onkeydown,
    },
    h("title", {}, id), h("rect", { width, height, rx: 10 }), h("circle", { cx: 18, cy: 20, r: 4.5 }),
    h("text.name", { x: 30, y: 24 }, id.length > maxLabel ? `${id.slice(0, maxLabel - 1)}…` : id),
    h("text", { x: 14, y: 43 }, `${words} · ${request.tasks[i].kind}`));
  });
  const all = [...places.values()];
  const size = { width: Math.max(0, ...all.map(({ x }) => x)) + width + margin, height: Math.max(0, ...all.map(({ y }) => y)) + height + margin };
  return h("div.card.dag", {}, h("svg", { ...size, role: "group", "aria-label": "The tasks, and what each needs" }, edges, nodes));
}
