// Belay's own verdict on a run, and the checks that it rests on.

import { h } from "../lib/dom.js";
import { duration, facts, money, short } from "../lib/format.js";
import { tally } from "./diff.js";
import { describe, message, status } from "./ui.js";
import { verbatim } from "./verbatim.js";

/** @param {boolean} passed */
export const mark = (passed) => h("span.mark", { class: passed ? "good" : "bad", role: "img", "aria-label": passed ? "Succeeded" : "Failed" }, passed ? "✓" : "✗");

/** @param {api.Check} check */
export function checkView({ command, passed, exit, output, ms }) {
  return h("details.check", { open: !passed },
    h("summary", {}, mark(passed), h("span.mono.grow", {}, verbatim(command)), h("span.muted.small", {}, facts(!passed && `exit ${exit}`, duration(ms)))),
    h("pre.output", {}, output || "It printed nothing."));
}

/** @param {api.Result} result */
export function receiptView({ receipt, error, durationMs, usage, cost }) {
  const refusals = new Set(receipt.blockers?.map((blocker) => [blocker.message, blocker.remedy].filter(Boolean).join("; ")));
  refusals.delete(error?.message ?? "");
  const details = [
    ...(error ? [h("p.bad", {}, message(error.message))] : []),
    ...(receipt.checks ?? []).map(checkView),
    ...(receipt.artifacts ?? []).map((artifact) => h("p.line", {}, mark(artifact.exists), h("span.mono", {}, verbatim(artifact.path)))),
    ...(receipt.changes ?? []).map((change) => h("p.line", {},
      h("span.mark.muted", { title: change.status }, change.status[0].toUpperCase()), h("span.mono.grow", {}, verbatim(change.path)), tally(change.added, change.removed))),
    ...[...refusals].map((refusal) => h("p.small.warn", {}, message(refusal))),
    ...(receipt.warnings ?? []).map((warning) => h("p.small.warn", {}, message(warning))),
  ];
  return h("div.receipt", { class: details.length > 0 && `card edge-${describe(receipt.outcome)[1]}`, role: "group", "aria-label": "Receipt" },
    h("div.actions", {}, status(receipt.outcome), h("span.muted.small", {}, facts(duration(durationMs), `${short(usage.totalTokens)} tokens`, cost.known && money(cost.amount)))),
    details);
}
