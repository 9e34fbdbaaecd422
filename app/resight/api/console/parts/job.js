// A job as a card: its progress while it runs, then what came of it.

import { call } from "../base/api.js";
import { button, facts, fill, h } from "../base/dom.js";
import { capitalised, count, moment, sentence } from "../base/format.js";
import { failure, notify } from "../base/states.js";

const KINDS = {
  adapt: "Adaptation",
  rebuild: "Change of model",
  rollback: "Rollback",
  enrol: "Enrolment",
  video: "Footage",
};
const MEASURES = { rank1: "Rank-1", mAP: "mAP" };
const SKIPPED_SHOWN = 100;

export const isOpen = ({ state }) => state === "queued" || state === "running";

/** Gives the card and `update(job)`, which keeps the Cancel button, and so the focus, in place. */
export function jobCard(site, first) {
  const title = KINDS[first.kind] ?? capitalised(first.kind);
  const badge = h("span", { role: "status" });
  const progress = h("progress", { max: 1, "aria-label": `${title} progress` });
  const share = h("span.quiet");
  const running = h(
    "div.running",
    progress,
    share,
    site.can("enrol") && button("Cancel", cancel, ".small"),
  );
  const outcome = h("div.stack.outcome");
  const header = h("header", h("h2", title), badge, h("span.quiet", moment(first.created_at)));
  const node = h("li.card.stack.job", { tabindex: -1 }, header, running, outcome);
  let ended = false;

  function update(job) {
    if (ended) return; // a poll that set out before the job was cancelled
    ended = !isOpen(job);
    badge.className = `badge ${job.state}`;
    if (badge.textContent !== capitalised(job.state)) badge.textContent = capitalised(job.state);
    progress.value = job.progress;
    share.textContent = `${Math.floor(100 * job.progress)}%`;
    if (!ended) return;
    if (running.contains(document.activeElement)) node.focus();
    running.remove();
    if (job.state === "failed")
      fill(outcome, failure(new Error(job.error?.detail ?? "It failed.")));
    else if (job.result) fill(outcome, resultView(site, job.result));
  }

  function cancel() {
    call("POST", `jobs/${first.id}/cancel`).then(update, (error) => notify(error.message));
  }

  update(first);
  return { node, update };
}

/** The fields that are known get a form of their own, and any others are listed. */
function resultView(site, result) {
  const { applied, reason, before, after, tracklets, skipped, ...rest } = result;
  const enrolled = Array.isArray(tracklets);
  const compared = [before, after].every((one) => one?.constructor === Object);
  const others = Object.entries({
    ...rest,
    ...(!enrolled && { tracklets }),
    ...(!compared && { before, after }),
  });
  const verdict =
    typeof applied === "boolean" && h("strong", applied ? "Applied. " : "Not applied. ");
  const browse = site.can("search") && h("a", { href: site.link("tracklets") }, "Browse tracklets");
  return [
    (verdict || reason) && h("p", verdict, reason && sentence(reason)),
    compared && comparison(before, after),
    enrolled && h("p", `${count(tracklets.length, "tracklet")} enrolled. `, browse),
    enrolled
      ? skipped?.length > 0 && skippedTracks(skipped)
      : skipped && listed([["skipped", skipped]]),
    listed(others),
  ];
}

function listed(entries) {
  const shown = entries.filter(([, value]) => value !== null && value !== undefined);
  return (
    shown.length > 0 &&
    facts(shown.map(([name, value]) => [capitalised(name.replaceAll("_", " ")), valueView(value)]))
  );
}

function valueView(value) {
  if (Array.isArray(value))
    return value.length
      ? h(
          "ul",
          value.map((one) => h("li", valueView(one))),
        )
      : "None";
  if (typeof value === "object") return value && listed(Object.entries(value));
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return value.toLocaleString();
}

function skippedTracks(skipped) {
  const lines = skipped
    .slice(0, SKIPPED_SHOWN)
    .map(({ track, reason }) => h("li", `Track ${track}: ${reason}`));
  const more =
    skipped.length > SKIPPED_SHOWN &&
    h("li", `and ${count(skipped.length - SKIPPED_SHOWN, "other")}`);
  return h(
    "details",
    h("summary", `${count(skipped.length, "track")} skipped`),
    h("ul", lines, more),
  );
}

function comparison(before, after) {
  const cell = (value, kind) =>
    h(
      "td",
      h(
        "div.figure",
        h("span", `${value.toFixed(1)}%`),
        h(`span.gauge${kind}`, h("span", { style: { width: `${value}%` } })),
      ),
    );
  const row = ([name, title]) => {
    const change = after[name] - before[name];
    const signed = `${change < 0 ? "−" : "+"}${Math.abs(change).toFixed(1)}`;
    return h(
      "tr",
      h("th", { scope: "row" }, title),
      cell(before[name], ""),
      cell(after[name], ".strong"),
      h("td", signed),
    );
  };
  const measured = Object.entries(MEASURES).filter(([name]) =>
    Number.isFinite(before[name] + after[name]),
  );
  const titles = ["On held-out data", "Before", "After", "Change"].map((text) =>
    h("th", { scope: "col" }, text),
  );
  return h("table.comparison", h("thead", h("tr", titles)), h("tbody", measured.map(row)));
}
