// The link to the daemon: its stream of events, which resumes where it broke off.

import { prefix, problemOf, request } from "./api.js";

const firstRetryMs = 500;
const slowestRetryMs = 8000;

export class Link {
  /** @type {"connecting" | "live" | "reconnecting" | "signed-out"} */
  state = "connecting";
  /** @type {Set<(envelope: api.Envelope) => void>} */
  listeners = new Set();
  #cursor = 0;
  #retryMs = firstRetryMs;
  #changed;

  /** @param {() => void} changed is called when the state changes. */
  constructor(changed) {
    this.#changed = changed;
  }

  async connect() {
    try {
      // A browser does not say why a WebSocket was refused, so a plain request goes first.
      /** @type {api.Health} */
      const health = await request("GET", "health");
      this.#cursor ||= health.cursor;
      this.#open();
    } catch (error) {
      if (problemOf(error).status === 401) this.#signOut();
      else this.#retry();
    }
  }

  #open() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}${prefix}events?cursor=${this.#cursor}`);
    socket.addEventListener("open", () => {
      const missed = this.state !== "connecting";
      this.#retryMs = firstRetryMs;
      this.#become("live");
      if (missed) this.#tell({ sessionId: "", turnId: "", seq: this.#cursor, event: { type: "gap" } });
    });
    socket.addEventListener("message", (message) => this.#tell(JSON.parse(message.data)));
    socket.addEventListener("close", () => this.#retry());
  }

  /** @param {api.Envelope} envelope */
  #tell(envelope) {
    this.#cursor = envelope.seq;
    for (const listener of this.listeners) listener(envelope);
  }

  #retry() {
    this.#become("reconnecting");
    setTimeout(() => this.connect(), this.#retryMs);
    this.#retryMs = Math.min(2 * this.#retryMs, slowestRetryMs);
  }

  // Signing in happens in another tab, whose cookie serves this one too.
  #signOut() {
    this.#cursor = 0;
    this.#become("signed-out");
    addEventListener("focus", () => this.connect(), { once: true });
  }

  /** @param {Link["state"]} state */
  #become(state) {
    this.state = state;
    this.#changed();
  }
}
