// Tracklets as cards, and the fields that label them.

import { dialog } from "../base/dialogs.js";
import { button, field, fill, h, named, newId, textInput, timeInput, timeOf } from "../base/dom.js";
import { ZONE, when } from "../base/format.js";
import { Region, empty, form, paged, submit } from "../base/states.js";
import { filmstrip } from "./frames.js";

export function identityLink(site, name) {
  if (!name) return h("span.quiet", "Unlabelled");
  return h("a", { href: site.link("identity", { name }) }, named(name));
}

export function whereAndWhen(sighting) {
  const camera = sighting.camera ? named(sighting.camera) : "No camera";
  return h("div.where", h("span.camera", camera), h("span.quiet", when(sighting)));
}

/** With `pick`, the card is for choosing, and has no links that would leave the page. */
export function trackletCard(site, tracklet, pick) {
  const { id, identity } = tracklet;
  site.noteCameras([tracklet]);
  const actions = pick
    ? button("Pick", () => pick(tracklet), ".small", { "aria-label": `Pick ${id}` })
    : [
        h(
          "a.button.small",
          { href: site.link("search", { tracklet: id }), "aria-label": `Search with ${id}` },
          "Search",
        ),
        h(
          "a.button.small",
          { href: site.link("tracklet", { id }), "aria-label": `Details of ${id}` },
          "Details",
        ),
      ];
  return h(
    "li.card.sighting",
    filmstrip(site, tracklet, 4),
    h("strong", pick && identity ? named(identity) : identityLink(site, identity)),
    whereAndWhen(tracklet),
    h("div.actions", h("code", { title: id }, named(id)), actions),
  );
}

export function nothingEnrolled(site) {
  const canEnrol = site.can("enrol") && site.takesPictures;
  const enrol =
    canEnrol && h("a.button.primary", { href: site.link("enrol") }, "Enrol footage or crops");
  return empty(
    "This gallery is empty",
    "Nobody can be found until some sightings are enrolled.",
    enrol,
  );
}

/** The gallery's tracklets in order of enrolment, under a filter. */
export function trackletBrowser(site, signal, pick) {
  const region = new Region(signal);
  const identity = textInput();
  const [camera, cameras] = cameraInput(site);
  async function list(latest) {
    const query = { identity: identity.value, camera: camera.value, limit: 20 };
    const card = (tracklet) => trackletCard(site, tracklet, pick);
    const found = await paged(h("ul.cards"), site.path("tracklets"), query, latest, card);
    if (found || !(query.identity || query.camera)) return found ?? nothingEnrolled(site);
    return empty("No tracklets fit", "An identity or a camera must be given by its whole name.");
  }
  const fields = [field("Identity", identity), field("Camera", camera), cameras];
  const filter = form(fields, submit("Filter", ""), () => void region.load(list));
  filter.className = "toolbar";
  region.load(list);
  return [filter, region.node];
}

export function pickTracklet(site, signal) {
  const content = (close) => [
    trackletBrowser(site, signal, close),
    button("Cancel", () => close(), ".corner.small"),
  ];
  return dialog("Pick a stored tracklet", content, ".wide.tall");
}

/** An input, and the list of suggestions that must be put beside it. */
export function cameraInput(site) {
  const list = h("datalist", { id: newId() });
  const onfocus = () =>
    fill(
      list,
      [...site.cameras].sort().map((value) => h("option", { value })),
    );
  return [textInput({ list: list.id, onfocus }), list];
}

/** The camera and time of something that is about to be enrolled. */
export function placeFields(site, timeLabel, knownCamera) {
  const [camera, cameras] = cameraInput(site);
  const time = timeInput();
  camera.value = knownCamera ?? "";
  return {
    node: h(
      "div.row",
      field("Camera", camera),
      cameras,
      field(timeLabel, time, `In ${ZONE} time.`),
    ),
    read: () => ({ camera: camera.value.trim(), observed_at: timeOf(time) }),
  };
}
