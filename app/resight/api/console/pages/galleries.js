// Choosing a gallery, or making one.

import { Problem, call } from "../base/api.js";
import { ask } from "../base/dialogs.js";
import { button, field, h, heading, named, textInput } from "../base/dom.js";
import { count } from "../base/format.js";
import { allows, go, linkTo } from "../base/places.js";
import { empty, failure } from "../base/states.js";

/** `missing` is a gallery that was asked for and is not there. */
export function galleriesPage(key, galleries, missing) {
  const create = allows(key, "admin") && button("New gallery", createGallery, ".primary");
  const advice = create
    ? "Make one, then enrol footage or crops in it."
    : "This key reaches none. An admin can make one.";
  return [
    heading(
      "Galleries",
      "A gallery holds the sightings that one search covers.",
      galleries.length > 0 && create,
    ),
    missing ? failure(new Problem(`This key reaches no gallery named “${missing}”.`)) : null,
    galleries.length
      ? h("ul.galleries", galleries.map(card))
      : empty("No galleries yet", advice, create),
  ];
}

function card({ name, tracklets, descriptor }) {
  const summary = h("span.quiet", `${count(tracklets, "tracklet")} · ${descriptor}`);
  return h(
    "li",
    h("a.card", { href: linkTo("", { gallery: name }) }, h("strong", named(name)), summary),
  );
}

async function createGallery() {
  const name = textInput({ required: true, maxlength: 64 });
  const made = await ask({
    title: "New gallery",
    body: field("Name", name, "Letters, digits, “_”, “-” and “.”, with no spaces."),
    action: "Create",
    act: () => call("POST", "galleries", { json: { name: name.value.trim() } }),
  });
  if (made) go(linkTo("enrol", { gallery: made.name }));
}
