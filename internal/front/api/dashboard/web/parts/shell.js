// What surrounds every page: the navigation, and the state of the link to the daemon.

import { h } from "../lib/dom.js";
import { button, empty, notice } from "./ui.js";

/** @import {Child} from "../lib/dom.js" */
/** @import {Link} from "../lib/link.js" */

/** Each has its route, its name and the path of its icon. */
export const places = [
  ["", "Overview", "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z"],
  ["chat", "Chat", "M4 5h16v11H10l-4 4v-4H4z"],
  ["approvals", "Approvals", "M12 3l8 3v6c0 4-3 8-8 9-5-1-8-5-8-9V6zM9 12l2 2 4-4"],
  ["sessions", "Sessions", "M12 3a9 9 0 100 18 9 9 0 000-18zM12 7v5l3 2"],
  ["jobs", "Jobs", "M3 5h18v14H3zM7 10l3 2-3 2M13 15h4"],
  ["graphs", "Graphs", "M3 9h6v6H3zM15 3h6v6h-6zM15 15h6v6h-6zM9 12h3M15 6h-3v12h3"],
  ["agents", "Agents", "M12 4a4 4 0 100 8 4 4 0 000-8zM4 21c1-7 15-7 16 0"],
  ["plugins", "Plugins and skills", "M9 3v5M15 3v5M6 8h12v4a6 6 0 01-12 0zM12 18v3"],
  ["settings", "Settings", "M4 7h9M17 7h3M4 17h3M11 17h9M13 4h4v6h-4zM7 14h4v6H7z"],
];

const linkWords = { connecting: "Connecting", live: "Connected", reconnecting: "Reconnecting", "signed-out": "Signed out" };
const signIn = "Run `belay dashboard` to sign in. A sign-in lasts until the daemon restarts.";

const brand = () => h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Belay");

/** Stands in for the dashboard until the daemon has first answered. @param {Link["state"]} state */
export function doorstep(state) {
  return h("main.doorstep", {}, brand(),
    state === "signed-out" && empty("You are signed out", signIn),
    state === "reconnecting" && empty("The daemon does not answer", "Start it with `belay dashboard`. This page keeps trying."));
}

/** @param {{state: Link["state"], place: string, waiting: number, menuOpen: boolean, toggleMenu: () => void}} now @param {Child} page */
export function shell({ state, place, waiting, menuOpen, toggleMenu }, page) {
  return h("div.shell", {},
    button("Skip to the page", () => document.querySelector("main")?.focus(), { class: "skip" }),
    h("header.side", { class: menuOpen && "open" },
      brand(),
      button(waiting ? `Menu (${waiting})` : "Menu", toggleMenu, { class: "menu", "aria-expanded": String(menuOpen), "aria-controls": "places" }),
      h("nav", { id: "places", "aria-label": "Pages", onclick: menuOpen ? toggleMenu : null }, places.map(([route, name, icon]) =>
        h("a", { href: `#/${route}`, "aria-current": route === place && "page" },
          h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: icon })), name,
          route === "approvals" && waiting > 0 && h("span.count", {}, waiting)))),
      h("p.link.small.muted", { class: `link-${state}` }, linkWords[state])),
    h("div.content", {},
      state === "reconnecting" && notice("warn", "Reconnecting to the daemon. What you see may be out of date."),
      state === "signed-out" && notice("bad", `You are signed out. ${signIn}`),
      page),
    h("p.unseen", { role: "status" }, waiting > 0 && `Approvals waiting: ${waiting}`));
}
