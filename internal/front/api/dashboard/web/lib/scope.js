// A scope is what a page reads from the daemon and asks of it, for as long as the page is open.

import { problemOf, request } from "./api.js";

/** @import {Problem} from "./api.js" */
/** @import {Link} from "./link.js" */

/** @template T @typedef {{data?: T, error?: Problem, reload: () => Promise<void>}} Resource */
/** @typedef {{busy: boolean, error: string, note: string, run: (work: () => Promise<string | void>) => Promise<void>}} Action */

/** The least time between two reads of one resource, however many events ask for it. */
const restMs = 150;

export class Scope {
  #end = new AbortController();

  /** @param {Link} link @param {() => void} redraw */
  constructor(link, redraw) {
    this.link = link;
    this.redraw = redraw;
  }

  get closed() {
    return this.#end.signal.aborted;
  }

  close() {
    this.#end.abort();
  }

  /** @param {(envelope: api.Envelope) => void} listener */
  listen(listener) {
    this.link.listeners.add(listener);
    this.#end.signal.addEventListener("abort", () => this.link.listeners.delete(listener));
  }

  /** Repeats work while somebody can see its result. @param {number} ms @param {() => unknown} work */
  every(ms, work) {
    const tick = () => !document.hidden && this.link.state === "live" && work();
    const timer = setInterval(tick, ms);
    document.addEventListener("visibilitychange", tick, { signal: this.#end.signal });
    this.#end.signal.addEventListener("abort", () => clearInterval(timer));
  }

  /**
   * Reads a resource now, and again after a gap in the events or one that `on` picks.
   * @template {keyof api.Gets} Kind
   * @param {Kind} kind
   * @param {{at?: () => string, on?: (envelope: api.Envelope) => boolean}} [options] While `at` is empty, nothing is read.
   * @returns {Resource<api.Gets[Kind]>}
   */
  read(kind, { at = () => kind, on } = {}) {
    /** @type {Promise<unknown>} */
    let rested = Promise.resolve();
    /** @type {Promise<void> | null} */
    let queued = null;
    const load = async () => {
      queued = null;
      if (this.closed || !at()) return;
      try {
        resource.data = await request("GET", at());
        resource.error = undefined;
      } catch (error) {
        resource.error = problemOf(error);
      }
      this.redraw();
    };
    /** @type {Resource<api.Gets[Kind]>} */
    const resource = {
      // Reads never overlap, so an old answer cannot replace a newer one.
      reload() {
        if (!queued) {
          queued = rested.then(load);
          rested = queued.then(() => new Promise((resolve) => setTimeout(resolve, restMs)));
        }
        return queued;
      },
    };
    this.listen((envelope) => (envelope.event.type === "gap" || on?.(envelope)) && resource.reload());
    resource.reload();
    return resource;
  }

  /** Returns the state of something that a person starts. Its work may return a note for them. @returns {Action} */
  action() {
    /** @type {Action} */
    const action = {
      busy: false,
      error: "",
      note: "",
      run: async (work) => {
        if (action.busy) return;
        Object.assign(action, { busy: true, error: "", note: "" });
        this.redraw();
        try {
          action.note = (await work()) ?? "";
        } catch (error) {
          action.error = problemOf(error).message;
        }
        action.busy = false;
        this.redraw();
      },
    };
    return action;
  }
}

/** Picks the events of some types. @param {api.Event["type"][]} types @returns {(envelope: api.Envelope) => boolean} */
export function ofType(...types) {
  return (envelope) => types.includes(envelope.event.type);
}
