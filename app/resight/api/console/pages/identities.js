// Browsing, renaming, merging and erasing identities.

import { call, get } from "../base/api.js";
import { ask } from "../base/dialogs.js";
import { button, choice, field, h, heading, named, textInput } from "../base/dom.js";
import { count } from "../base/format.js";
import { go } from "../base/places.js";
import { empty, form, notify, paged, submit } from "../base/states.js";
import { identityStrip } from "../parts/frames.js";
import { identityLink, trackletCard } from "../parts/sightings.js";
import { timeline } from "../parts/timeline.js";

const ON_TIMELINE = 1000;

export async function identitiesPage({ site, signal }) {
  const selected = new Set();
  const merging = button("Merge selected", () => merge(site, [...selected]), "", {
    disabled: true,
  });

  function row(identity) {
    const { name, tracklets } = identity;
    const onchange = ({ target }) => {
      selected[target.checked ? "add" : "delete"](identity);
      merging.disabled = selected.size < 2;
    };
    return h(
      "li.card.identity",
      site.can("enrol") &&
        h("input", { type: "checkbox", "aria-label": `Select ${name}`, onchange }),
      identityStrip(site, name, 3),
      h(
        "div.about",
        h("strong", identityLink(site, name)),
        h("span.quiet", count(tracklets, "tracklet")),
      ),
      h(
        "div.actions",
        actions(site, identity, ".small", () => go()),
      ),
    );
  }

  const list = await paged(h("ul.identities"), site.path("identities"), { limit: 40 }, signal, row);
  const summary = "The names that people have given to tracklets.";
  if (!list) {
    return [
      heading("Identities", summary),
      empty("No identities yet", "Confirm a match, or give a name when enrolling."),
    ];
  }
  const name = textInput({ required: true });
  const open = form(field("Go to a name", name), submit("Open", ""), () =>
    go(site.link("identity", { name: name.value })),
  );
  open.className = "toolbar";
  return [heading("Identities", summary, open, site.can("enrol") && merging), list];
}

export async function identityPage({ site, query: { name = "" }, signal }) {
  const address = site.path("tracklets");
  const [identity, { items }] = await Promise.all([
    get(site.path("identities", name), {}, signal),
    get(address, { identity: name, limit: ON_TIMELINE }, signal),
  ]);
  const mark = (sighting) => ({
    sighting,
    label: `Tracklet ${sighting.id}`,
    kind: "likely",
    act: () => go(site.link("tracklet", { id: sighting.id })),
  });
  const cameras = new Set(items.map(({ camera }) => camera).filter(Boolean));
  const summary =
    identity.tracklets > items.length
      ? `${count(identity.tracklets, "tracklet")}. The timeline has the first ${items.length.toLocaleString()}.`
      : `${count(identity.tracklets, "tracklet")} from ${count(cameras.size, "named camera")}.`;
  const onward = (renamed) =>
    go(renamed ? site.link("identity", { name: renamed }) : site.link("identities"));
  return [
    heading(named(name), summary, actions(site, identity, "", onward)),
    timeline(items.map(mark)),
    await paged(h("ul.cards"), address, { identity: name, limit: 20 }, signal, (one) =>
      trackletCard(site, one),
    ),
  ];
}

/** `done` is given the new name, or nothing after an erasure. */
function actions(site, identity, size, done) {
  const about = (verb) => ({ "aria-label": `${verb} ${identity.name}` });
  return [
    site.can("enrol") &&
      button("Rename", () => rename(site, identity, done), size, about("Rename")),
    site.can("admin") &&
      button("Erase", () => erase(site, identity, done), `${size}.danger`, about("Erase")),
  ];
}

async function rename(site, { name }, done) {
  const input = textInput({ required: true, value: name, onfocus: () => input.select() });
  const renamed = await ask({
    title: ["Rename ", named(name)],
    body: field("New name", input),
    action: "Rename",
    act: () => call("PATCH", site.path("identities", name), { json: { name: input.value.trim() } }),
  });
  if (!renamed) return;
  follow(site, [name], renamed.name);
  notify("Renamed to ", named(renamed.name), ".");
  done(renamed.name);
}

async function merge(site, identities) {
  const names = identities.map(({ name }) => name);
  const radios = names.map((value, n) =>
    h("input", { type: "radio", name: "kept", value, checked: n === 0 }),
  );
  const option = ({ name, tracklets }, n) =>
    h(
      "div.option",
      identityStrip(site, name, 3),
      choice(radios[n], named(name), h("span.quiet", ` · ${count(tracklets, "tracklet")}`)),
    );
  const merged = await ask({
    title: `Merge ${identities.length} identities?`,
    body: [
      h("p", "All their tracklets will bear one name. A merge cannot be undone in one step."),
      h("fieldset", h("legend", "Name to keep"), identities.map(option)),
    ],
    action: "Merge identities",
    act: () => {
      const into = radios.find(({ checked }) => checked).value;
      const json = { identities: names.filter((name) => name !== into), into };
      return call("POST", site.path("identities", "merge"), { json });
    },
  });
  if (!merged) return;
  follow(site, names, merged.name);
  notify("Merged into ", named(merged.name), ".");
  go();
}

async function erase(site, { name, tracklets }, done) {
  const erased = await ask({
    title: ["Erase ", named(name), "?"],
    body: [
      identityStrip(site, name, 5),
      h(
        "p",
        `This erases every tracklet under the name (${tracklets.toLocaleString()} now), with its frames and vectors. It cannot be undone.`,
      ),
    ],
    action: "Erase for good",
    danger: true,
    act: () => call("DELETE", site.path("identities", name)),
  });
  if (!erased) return;
  follow(site, [name], null);
  notify("The identity was erased.");
  done();
}

/** An uploaded probe remembers whom it was confirmed as, and must not bring an old name back. */
function follow(site, names, now) {
  const { probe } = site.search;
  if (names.includes(probe?.identity)) probe.identity = now;
}
