// Confirming a match: the probe and the match end up under one identity.

import { call, get, newTrackletId } from "../base/api.js";
import { ask } from "../base/dialogs.js";
import { choice, field, h, named, textInput } from "../base/dom.js";
import { notify } from "../base/states.js";
import { filmstrip } from "./frames.js";
import { uploadFields, uploadStrip } from "./picker.js";
import { placeFields, whereAndWhen } from "./sightings.js";

/**
 * A probe is {tracklet} or {upload, identity}. Resolves to the probe as it then is (an upload may
 * have been enrolled), or to null if the user thought better of it.
 */
export async function confirmMatch(site, probe, matchId, probeCamera, signal) {
  // Someone else may have labelled either since the search.
  const read = (id) => get(site.path("tracklets", id), {}, signal);
  const [match, stored] = await Promise.all([
    read(matchId),
    probe.tracklet && read(probe.tracklet.id),
  ]);
  const own = stored ? stored.identity : probe.identity;
  const naming = namingOf(own, match.identity);
  const enrolling = stored ? null : enrolmentOf(site, probe.upload, probeCamera);

  async function act() {
    const identity = naming.read();
    // First, as it is the step that the server is most likely to refuse.
    const enrolled = await enrolling?.act(identity);
    if (naming.merges) {
      const identities = [own, match.identity].filter((name) => name !== identity);
      await call("POST", site.path("identities", "merge"), {
        json: { identities, into: identity },
      });
    }
    for (const one of [match, stored]) {
      if (one && !one.identity)
        await call("PATCH", site.path("tracklets", one.id), { json: { identity } });
    }
    notify("Confirmed as ", named(identity), ".");
    const tracklet = enrolled ?? stored;
    return tracklet ? { tracklet: { ...tracklet, identity } } : { ...probe, identity };
  }

  const side = (title, strip, sighting) =>
    h("div.side", h("h3", title), strip, sighting && whereAndWhen(sighting));
  const compared = h(
    "div.compared",
    side("Probe", stored ? filmstrip(site, stored, 4) : uploadStrip(probe.upload), stored),
    side("Match", filmstrip(site, match, 4), match),
  );
  return ask({
    title: naming.merges ? "Are these two identities one person?" : "Is this the same person?",
    body: [compared, naming.node, enrolling?.node],
    action: naming.merges ? "Merge identities" : "Confirm",
    danger: naming.merges,
    kind: ".medium",
    act,
  });
}

function namingOf(own, theirs) {
  if (own && theirs && own !== theirs) {
    const radios = [own, theirs].map((value) =>
      h("input", { type: "radio", name: "kept", value, checked: value === own }),
    );
    const node = [
      h("p", "Every tracklet of both will bear one name. A merge cannot be undone in one step."),
      h(
        "fieldset",
        h("legend", "Name to keep"),
        radios.map((radio) => choice(radio, named(radio.value))),
      ),
    ];
    return { node, merges: true, read: () => radios.find(({ checked }) => checked).value };
  }
  const known = own ?? theirs;
  if (known)
    return {
      node: h("p", "Both will be known as ", h("strong", named(known)), "."),
      read: () => known,
    };
  const name = textInput({ required: true, pattern: ".*\\S.*", placeholder: "visitor-4" });
  const hint = "Neither has a name yet. One that is already in use adds them to that identity.";
  return { node: field("Identity", name, hint), read: () => name.value.trim() };
}

function enrolmentOf(site, upload, camera) {
  const id = newTrackletId();
  const place = placeFields(site, "Seen at", camera);
  const wanted = h("input", {
    type: "checkbox",
    onchange: () => (place.node.hidden = !wanted.checked),
  });
  place.node.hidden = true;
  const send = (identity) =>
    call("POST", site.path("tracklets"), {
      form: { ...uploadFields(upload), ...place.read(), identity, id },
    });
  return {
    node: [
      choice(wanted, "Also enrol the probe under this identity. Otherwise it is not stored."),
      place.node,
    ],
    act: (identity) => (wanted.checked ? send(identity) : null),
  };
}
