// Enrolling: footage with a tracker's output, or one person's pictures.

import { Problem, call, newTrackletId } from "../base/api.js";
import { field, fill, h, heading, named, textInput } from "../base/dom.js";
import { sentence } from "../base/format.js";
import { empty, form, notify, submit } from "../base/states.js";
import { jobList } from "../parts/joblist.js";
import { picker, uploadFields, uploadPreview } from "../parts/picker.js";
import { placeFields } from "../parts/sightings.js";

export async function enrolPage({ site, signal }) {
  const title = heading(
    "Enrol",
    "Add sightings to the gallery. A camera and a time put them on the timeline.",
  );
  if (!site.takesPictures) {
    return [
      title,
      empty(
        "This gallery takes no pictures",
        "It holds your own vectors, which are sent through the API.",
      ),
    ];
  }
  const started = new Set();
  const jobs = jobList(site, signal, { wanted: ({ id }) => started.has(id) });
  const follow = ({ id }) => {
    started.add(id);
    return jobs.refresh();
  };
  return [
    title,
    h(
      "div.halves",
      h("div.stack", footageCard(site, follow), jobs.node),
      picturesCard(site, signal),
    ),
  ];
}

/** Sending the same again after a lost answer uses the same id, and so enrols nothing twice. */
function retryable(node) {
  let id = newTrackletId();
  const renew = () => (id = newTrackletId());
  node.addEventListener("input", renew);
  return { renew, current: () => id };
}

function footageCard(site, follow) {
  const card = h("section.card.stack", { "aria-label": "Footage" });
  const id = retryable(card);
  const [footage, tracks] = [0, 1].map(() => h("input", { type: "file", required: true }));
  const place = placeFields(site, "Footage starts at");
  async function send() {
    const fields = {
      files: footage.files[0],
      tracks: tracks.files[0],
      ...place.read(),
      id: id.current(),
    };
    const job = await call("POST", site.path("videos"), { form: fields });
    footage.value = tracks.value = "";
    id.renew();
    notify("The footage is uploaded. Its job goes on if you leave this page.");
    await follow(job);
  }
  const fields = [
    field("Footage file", footage, "MP4, MOV, MKV, AVI or WebM, or a zip of frames."),
    field(
      "Tracks file",
      tracks,
      "MOT text, a box on each row: frame, id, left, top, width, height.",
    ),
    place.node,
  ];
  const summary = h(
    "p.quiet",
    "A camera’s whole frames and a tracker’s output make one tracklet for each track.",
  );
  return fill(card, h("h2", "Footage"), summary, form(fields, submit("Enrol footage"), send));
}

function picturesCard(site, signal) {
  const card = h("section.card.stack", { "aria-label": "One person" });
  const id = retryable(card);
  const identity = textInput();
  const place = placeFields(site, "Seen at");
  const [preview, outcome] = [h("div.probe"), h("div.outcome", { role: "status" })];
  let upload = null;
  function chosen(now) {
    upload = now;
    id.renew();
    fill(preview, now && uploadPreview(now, chosen));
    fill(outcome);
  }
  async function send() {
    const sent = upload;
    if (!sent) throw new Problem("Choose the person’s pictures first.");
    const fields = {
      ...uploadFields(sent),
      ...place.read(),
      identity: identity.value.trim(),
      id: id.current(),
    };
    const tracklet = await call("POST", site.path("tracklets"), { form: fields });
    if (upload === sent) chosen(null);
    identity.value = ""; // or the next person would get this one's name
    const name = named(tracklet.id);
    const link = site.can("search")
      ? h("a", { href: site.link("tracklet", { id: tracklet.id }) }, name)
      : name;
    fill(outcome, h("p.success", "Enrolled as ", link, `. ${sentence(tracklet.selection.reason)}`));
  }
  const fields = [
    preview,
    picker({ target: card, signal, chosen }),
    field("Identity", identity, "Leave it blank if you do not know."),
    place.node,
  ];
  const summary = h("p.quiet", "One sighting. Crops are taken in the order of their names.");
  return fill(
    card,
    h("h2", "One person"),
    summary,
    form(fields, submit("Enrol person"), send),
    outcome,
  );
}
