// Browsing tracklets, and one tracklet's page.

import { call, get } from "../base/api.js";
import { ask } from "../base/dialogs.js";
import { button, facts, field, h, heading, named, textInput } from "../base/dom.js";
import { count, moment, sentence, when } from "../base/format.js";
import { go } from "../base/places.js";
import { Region, notify } from "../base/states.js";
import { flowPlot, groupName } from "../parts/flow.js";
import { filmstrip, framesStrip } from "../parts/frames.js";
import { cameraInput, identityLink, trackletBrowser } from "../parts/sightings.js";

export async function trackletsPage({ site, signal }) {
  const summary = `A tracklet is one sighting of one person by one camera. There are ${site.gallery.tracklets.toLocaleString()} here, oldest first.`;
  return [heading("Tracklets", summary), trackletBrowser(site, signal)];
}

export async function trackletPage({ site, query: { id = "" }, signal }) {
  const tracklet = await get(site.path("tracklets", id), {}, signal);
  const { identity, camera, frames, selection, metadata } = tracklet;
  const about = facts([
    ["Identity", identityLink(site, identity)],
    ["Camera", camera ? named(camera) : "No camera"],
    ["Seen", when(tracklet)],
    ["Length", frames && count(frames, "frame")],
    ["One step", selection?.step_frames && `${selection.step_frames.toFixed(1)} frames`],
    ["Stored as", count(tracklet.vectors, "vector")],
    ["Enrolled", moment(tracklet.enrolled_at)],
    ["Metadata", Object.keys(metadata).length > 0 && h("pre", JSON.stringify(metadata, null, 2))],
  ]);
  const pictures = selection
    ? [chosenFrames(site, tracklet), flow(site, tracklet, signal)]
    : h("p.card.quiet", "It was enrolled as vectors, so it has no frames.");
  return [
    heading(
      ["Tracklet ", named(id)],
      null,
      site.can("admin") && button("Erase", () => erase(site, tracklet), ".danger"),
      site.can("enrol") && button("Edit labels", () => relabel(site, tracklet)),
      h(
        "a.button.primary",
        { href: site.link("search", { tracklet: id }) },
        "Search with this tracklet",
      ),
    ),
    h("div.tracklet", h("section.card", about), h("div.stack", pictures)),
  ];
}

function chosenFrames(site, { id, selection }) {
  const group = (numbers, n) => {
    const caption = `${groupName(selection, n)}: frames ${numbers.join(", ")}`;
    const strip = framesStrip(site, id, site.gallery.keep_frames ? numbers : []);
    return h("figure", strip, selection.method !== "still" && h("figcaption", caption));
  };
  return h(
    "section.card.stack",
    h("h2", "Chosen frames"),
    h("p.quiet", sentence(selection.reason)),
    h("div.groups", selection.cycles.map(group)),
  );
}

function flow(site, tracklet, signal) {
  const region = new Region(signal);
  region.load(async (latest) => {
    const { stretches } = await get(site.path("tracklets", tracklet.id, "flow"), {}, latest);
    if (stretches.length) return flowPlot(stretches, tracklet);
    return h("p.quiet", "There is none for a still, or for a tracklet too short to show a walk.");
  });
  return h("section.card.stack", h("h2", "Flow energy"), region.node);
}

async function relabel(site, tracklet) {
  const identity = textInput({ value: tracklet.identity });
  const [camera, cameras] = cameraInput(site);
  camera.value = tracklet.camera ?? "";
  const act = () => {
    // Only what was edited is sent, so that another user's change to the rest stays.
    const edited = Object.entries({ identity, camera }).filter(
      ([name, { value }]) => value !== (tracklet[name] ?? ""),
    );
    const json = Object.fromEntries(
      edited.map(([name, { value }]) => [name, value.trim() || null]),
    );
    return call("PATCH", site.path("tracklets", tracklet.id), { json });
  };
  const body = [
    field("Identity", identity, "Leave it blank to take the label off."),
    field("Camera", camera),
    cameras,
  ];
  if (!(await ask({ title: "Edit labels", body, action: "Save", act }))) return;
  notify("The labels were saved.");
  go();
}

async function erase(site, tracklet) {
  const erased = await ask({
    title: "Erase this tracklet?",
    body: [
      filmstrip(site, tracklet, 5),
      h("p", "This erases it with its frames and vectors. It cannot be undone."),
    ],
    action: "Erase for good",
    danger: true,
    act: () => call("DELETE", site.path("tracklets", tracklet.id)),
  });
  if (!erased) return;
  if (site.search.probe?.tracklet?.id === tracklet.id) site.search.probe = null;
  notify("The tracklet was erased.");
  go(site.link("tracklets"));
}
