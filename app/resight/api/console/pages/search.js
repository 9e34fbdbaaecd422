// Searching: a probe and filters on the left, the answer on the right.

import { call, get } from "../base/api.js";
import { button, fill, h } from "../base/dom.js";
import { count } from "../base/format.js";
import { Region, empty, notify } from "../base/states.js";
import { confirmMatch } from "../parts/confirm.js";
import { searchFilters } from "../parts/filters.js";
import { filmstrip } from "../parts/frames.js";
import { matchesView } from "../parts/matches.js";
import { picker, uploadFields, uploadPreview } from "../parts/picker.js";
import { identityLink, nothingEnrolled, pickTracklet, whereAndWhen } from "../parts/sightings.js";

export async function searchPage({ site, query, signal }) {
  const kept = site.search;
  const filters = (kept.filters ??= searchFilters(site));
  const results = new Region(signal);
  const shown = h("div.probe");
  const spoken = h("span.unseen", { role: "status" });
  let confirming = false;

  /** A probe is {tracklet} or {upload, identity}. */
  function use(probe) {
    kept.probe = probe;
    history.replaceState(null, "", site.link("search", { tracklet: probe?.tracklet?.id }));
    filters.askCamera(!probe?.tracklet);
    fill(
      shown,
      probe &&
        (probe.tracklet
          ? storedPreview(site, probe.tracklet)
          : uploadPreview(probe.upload, chosen)),
    );
    return search();
  }
  const chosen = (upload) => use({ upload });

  function search() {
    const { probe } = kept;
    const options = filters.read();
    if (!probe)
      return results.show(site.gallery.tracklets ? invitation(site) : nothingEnrolled(site));
    const body = probe.tracklet
      ? { json: { ...options, camera: null, tracklet_id: probe.tracklet.id } }
      : { form: { ...options, ...uploadFields(probe.upload) } };
    spoken.textContent = "";
    return results.load(async (latest) => {
      const answer = await call("POST", site.path("search"), { ...body, signal: latest });
      const best = answer.decision === "match" ? " The first is a likely match." : "";
      spoken.textContent = `${count(answer.matches.length, "result")}.${best}`;
      return matchesView(site, answer, probe, (id) => confirm(probe, id, options.camera));
    }, "Searching…");
  }

  async function confirm(probe, id, camera) {
    if (confirming) return;
    confirming = true;
    const now = await confirmMatch(site, probe, id, camera, signal).catch((error) => {
      if (!signal.aborted) notify(error.message);
    });
    confirming = false;
    if (!now || signal.aborted) return;
    await use(now);
    [...results.node.querySelectorAll(".matches > li")]
      .find((row) => row.dataset.id === id)
      ?.focus();
  }

  async function pick() {
    const tracklet = await pickTracklet(site, signal);
    if (tracklet) use({ tracklet });
  }

  // What is remembered may have been relabelled or erased since.
  const id = query.tracklet ?? kept.probe?.tracklet?.id;
  if (id) {
    const tracklet = await get(site.path("tracklets", id), {}, signal).catch(gone);
    kept.probe = tracklet && { tracklet };
  }
  const zone = site.takesPictures
    ? picker({ target: document, signal, chosen })
    : h("div", h("div.actions"));
  zone.querySelector(".actions").append(button("Pick a stored tracklet", pick, ".small"));
  filters.node.onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  use(kept.probe);
  return h(
    "div.search",
    h(
      "div.stack",
      h("section.card.stack", h("h1", { tabindex: -1 }, "Who are you looking for?"), shown, zone),
      filters.node,
    ),
    h("section", { "aria-label": "Results" }, spoken, results.node),
  );
}

function gone(error) {
  if (error.status !== 404) throw error;
  notify("The tracklet that was the probe is no longer in this gallery.");
}

function storedPreview(site, tracklet) {
  return h(
    "div.preview",
    filmstrip(site, tracklet, 5),
    h("strong", identityLink(site, tracklet.identity)),
    whereAndWhen(tracklet),
  );
}

function invitation(site) {
  const how = site.takesPictures
    ? "Drop a picture of them anywhere on this page, or pick a stored tracklet."
    : "Pick a stored tracklet.";
  return empty(
    "Where else did this person appear?",
    `${how} The gallery holds ${count(site.gallery.tracklets, "tracklet")}.`,
  );
}
