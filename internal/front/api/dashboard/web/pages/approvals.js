// All the calls that wait for a person.

import { h } from "../lib/dom.js";
import { approvalCards, headlessNotice } from "../parts/approval.js";
import { empty, header, loaded } from "../parts/ui.js";

/** @type {import("../main.js").Page} */
export function approvals(context) {
  const cards = approvalCards(context);
  return () => h("div.page", {},
    header("Approvals", "Each call waits until you answer or its time runs out."),
    headlessNotice(context.health.data),
    cards(),
    loaded(context.approvals, (data) => data.approvals.length === 0 && empty("Nothing is waiting", "When an agent needs your consent, its call appears here.")));
}
