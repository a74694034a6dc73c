// The dashboard's entry: it links to the daemon, opens the page that the address names, and draws it.

import { h, render } from "./lib/dom.js";
import { following } from "./lib/follow.js";
import { Link } from "./lib/link.js";
import { ofType, Scope } from "./lib/scope.js";
import { agent, agents } from "./pages/agents.js";
import { approvals } from "./pages/approvals.js";
import { chat } from "./pages/chat.js";
import { graph, graphs } from "./pages/graphs.js";
import { job } from "./pages/job.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { plugins } from "./pages/plugins.js";
import { sessions } from "./pages/sessions.js";
import { settings } from "./pages/settings.js";
import { doorstep, places, shell } from "./parts/shell.js";
import { empty, linkButton } from "./parts/ui.js";

/** @import {Child} from "./lib/dom.js" */
/** @import {Resource} from "./lib/scope.js" */

/** @typedef {{health: Resource<api.Health>, approvals: Resource<api.Gets["approvals"]>}} Shared What all pages know. */
/** @typedef {Shared & {scope: Scope, id: string, query: URLSearchParams}} Context */
/** @typedef {(context: Context) => () => Child} Page It starts what it needs, and returns its view. */

/** A route that ends in a slash takes an id. @type {Map<string, Page>} */
const routes = new Map(Object.entries({
  "": overview, chat, "chat/": chat, approvals, sessions, jobs, "jobs/": job, graphs, "graphs/": graph, agents, "agents/": agent, plugins, settings,
}));

/** @type {Page} */
const missing = () => () => empty("There is no such page", "The address may be mistyped.", linkButton("Go to the overview", "#/"));

const frameMs = 30;
const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const link = new Link(linkChanged);

/** @type {Shared | undefined} */
let shared;
/** @type {{key: number, place: string, scope: Scope, view: () => Child} | undefined} */
let page;
let menuOpen = false;
let drawing = 0;

function linkChanged() {
  if (link.state === "live" && !shared) {
    const scope = new Scope(link, redraw);
    shared = {
      health: scope.read("health", { on: ofType("turn_queued", "user", "result", "approval_requested", "approval_settled") }),
      approvals: scope.read("approvals", { on: ofType("approval_requested", "approval_settled") }),
    };
    navigate();
  }
  redraw();
}

function navigate() {
  if (!shared) return;
  const [route, search] = location.hash.replace(/^#\/?/, "").split("?");
  const [place, segment = ""] = route.split("/");
  const id = decode(segment);
  const open = routes.get(id ? `${place}/` : place) ?? missing;
  const scope = new Scope(link, redraw);
  page?.scope.close();
  page = { key: (page?.key ?? 0) + 1, place, scope, view: open({ ...shared, scope, id, query: new URLSearchParams(search) }) };
  draw();
  /** @type {HTMLElement | null} */ (root.querySelector("[data-focus]") ?? root.querySelector("main"))?.focus();
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment; // a stray percent sign
  }
}

// A timer, unlike an animation frame, also runs in a hidden tab, whose title counts the approvals.
function redraw() {
  drawing ||= setTimeout(draw, frameMs);
}

function toggleMenu() {
  menuOpen = !menuOpen;
  redraw();
}

function draw() {
  drawing = 0;
  if (!page) return render(root, doorstep(link.state));
  const { key, place, view } = page;
  const waiting = shared?.approvals.data?.approvals.length ?? 0;
  document.title = `${waiting ? `(${waiting}) ` : ""}${places.find(([route]) => route === place)?.[1] ?? "Not found"} · Belay`;
  following(root, () => render(root, shell({ state: link.state, place, waiting, menuOpen, toggleMenu }, h("main", { key, tabindex: -1 }, view()))));
}

addEventListener("hashchange", navigate);
link.connect();
