// A search's answer: the decision in words, the timeline, and the matches, best first.

import { button, h, named } from "../base/dom.js";
import { chance } from "../base/format.js";
import { empty } from "../base/states.js";
import { filmstrip } from "./frames.js";
import { identityLink, whereAndWhen } from "./sightings.js";
import { timeline } from "./timeline.js";

const LEADS =
  "Matches rest on clothing and build. They are leads for a person to review, never proof.";
const isLikely = ({ probability }) => probability >= 0.5;

/** `confirm(id)` is called for a match that the user says is the probe's person. */
export function matchesView(site, answer, probe, confirm) {
  const matches = answer.matches.map((match) => ({ ...match, id: match.tracklet_id }));
  if (!matches.length) {
    return empty(
      "Nothing to compare with",
      "No other tracklet in this gallery passes the filters.",
    );
  }
  site.noteCameras(matches);
  const identity = (probe.tracklet ?? probe).identity;
  const rows = matches.map((match, n) => row(site, match, n + 1, identity, confirm));
  const marks = matches.map((match, n) => ({
    sighting: match,
    text: n + 1,
    label: `Match ${n + 1}`,
    kind: isLikely(match) ? "likely" : "unlikely",
    act: () => rows[n].focus(),
  }));
  if (probe.tracklet) {
    const act = () => (location.hash = site.link("tracklet", { id: probe.tracklet.id }));
    marks.push({ sighting: probe.tracklet, text: "P", label: "Probe", kind: "probe", act });
  }
  const key = (kind, text) => h("span", h(`i.${kind}`), text);
  const legend = h(
    "div.legend",
    probe.tracklet && key("probe", "Probe"),
    answer.decision && [key("likely", "50% or more"), key("unlikely", "Under 50%")],
  );
  return [
    decision(site, answer.decision, matches[0]),
    timeline(marks, legend),
    h("ol.matches", { "aria-label": "Matches" }, rows),
  ];
}

function decision(site, verdict, best) {
  const rate = `${Number((100 * site.gallery.false_match_rate).toPrecision(3))}%`;
  const [title, text] = {
    match: [
      ["Likely match", best.identity && [": ", named(best.identity)]],
      `The first match is close enough to stand out. This gallery is set to say so wrongly for about ${rate} of strangers.`,
    ],
    unknown: [
      "No confident match",
      "This may be somebody whom the gallery has not seen. The nearest are listed all the same.",
    ],
    null: ["Ranked by distance", "A gallery of your own vectors gives no probability or decision."],
  }[verdict];
  return h(`div.decision.${verdict ?? "unknown"}`, h("h2", title), h("p", `${text} ${LEADS}`));
}

function row(site, match, rank, probeIdentity, confirm) {
  const { id, identity, probability, distance } = match;
  const confirming =
    identity && identity === probeIdentity
      ? h("span.badge.succeeded", "Same identity")
      : site.can("enrol") &&
        button("Confirm", () => confirm(id), ".small", { "aria-label": `Confirm match ${rank}` });
  return h(
    `li.card.match${isLikely(match) ? ".likely" : ""}`,
    { tabindex: -1, "data-id": id, "aria-label": `Match ${rank}` },
    h("span.rank", rank),
    filmstrip(site, match, 6),
    h("div.about", h("strong", identityLink(site, identity)), whereAndWhen(match)),
    h(
      "div.score",
      probability !== null && [
        h("span", h("b", chance(probability)), h("small", " probability")),
        h("span.gauge", h("span", { style: { width: `${100 * probability}%` } })),
      ],
      h("small", `Distance ${distance.toFixed(3)}`),
    ),
    h(
      "div.choices",
      confirming,
      h(
        "a.button.small",
        { href: site.link("tracklet", { id }), "aria-label": `Details of match ${rank}` },
        "Details",
      ),
    ),
  );
}
