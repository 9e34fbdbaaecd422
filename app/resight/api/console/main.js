// Signing in and out, the bar at the top, and which page is shown.

import { all, get, hasKey, keyEvents, useKey } from "./base/api.js";
import { closeDialogs } from "./base/dialogs.js";
import { button, fill, h, named } from "./base/dom.js";
import { Site, allows, currentPlace, linkTo } from "./base/places.js";
import { Region, empty, failure, loading } from "./base/states.js";
import { enrolPage } from "./pages/enrol.js";
import { galleriesPage } from "./pages/galleries.js";
import { identitiesPage, identityPage } from "./pages/identities.js";
import { adaptPage, jobsPage } from "./pages/jobs.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/signin.js";
import { trackletPage, trackletsPage } from "./pages/tracklets.js";

/** A page is `async ({site, query, signal}) => content`. Its signal ends when the user leaves. */
const PAGES = new Map([
  ["search", { title: "Search", role: "search", show: searchPage }],
  ["identities", { title: "Identities", role: "search", show: identitiesPage }],
  ["identity", { title: "Identity", role: "search", show: identityPage, under: "identities" }],
  ["tracklets", { title: "Tracklets", role: "search", show: trackletsPage }],
  ["tracklet", { title: "Tracklet", role: "search", show: trackletPage, under: "tracklets" }],
  ["enrol", { title: "Enrol", role: "enrol", show: enrolPage }],
  ["adapt", { title: "Adapt", role: "admin", show: adaptPage }],
  ["jobs", { title: "Jobs", role: "enrol", show: jobsPage }],
]);

const app = document.getElementById("app");
let session = null;
let visit = new AbortController();

function leave() {
  visit.abort();
  visit = new AbortController();
  closeDialogs();
  return visit.signal;
}

function signOut(reason) {
  leave();
  useKey(null);
  session = null;
  document.title = "Sign in · Resight";
  fill(document.getElementById("notices"));
  fill(app, signInPage(reason, show)).querySelector("input").focus();
}

async function show() {
  if (!hasKey()) return signOut();
  const signal = leave();
  try {
    if (!session) fill(app, loading());
    const key = session?.key ?? (await get("keys/me", {}, signal));
    const galleries = await all("galleries", signal);
    session ??= { key, sites: new Map() };
    await showPlace(galleries, signal);
  } catch (error) {
    if (signal.aborted) return;
    const unreachable = h("main", failure(error, show));
    if (session) app.querySelector("main").replaceWith(unreachable);
    else fill(app, unreachable);
  }
}

async function showPlace(galleries, signal) {
  const { page: asked, query } = currentPlace();
  const { key } = session;
  const only = !asked && !query.gallery && galleries.length === 1 ? galleries[0] : null;
  const gallery = galleries.find(({ name }) => name === query.gallery) ?? only;
  const site = gallery ? siteOf(gallery) : null;
  const name = PAGES.has(asked) ? asked : allows(key, "search") ? "search" : "enrol";
  const page = PAGES.get(name);
  const region = new Region(signal);
  const main = h("main", { tabindex: -1 }, region.node);
  document.title = `${site ? page.title : "Galleries"} · Resight`;
  fill(
    app,
    button("Skip to the page", () => main.focus(), ".skip"),
    bar(site, page.under ?? name),
    main,
  );
  await region.load(async () => {
    if (!site) return galleriesPage(key, galleries, query.gallery);
    if (site.can(page.role)) return page.show({ site, query, signal });
    return empty("This key cannot open this page", `It needs the role “${page.role}”.`);
  });
  if (!signal.aborted && document.activeElement === document.body)
    main.querySelector("h1")?.focus();
}

function siteOf(gallery) {
  const made = `${gallery.name} ${gallery.created_at}`; // a name can be erased and used again
  const site = session.sites.get(made) ?? new Site(session.key, gallery);
  session.sites.set(made, site);
  site.gallery = gallery;
  return site;
}

function bar(site, current) {
  const { key } = session;
  const tab = ([name, { title }]) =>
    h("a", { href: site.link(name), "aria-current": name === current && "page" }, title);
  const tabs = [...PAGES].filter(([, page]) => !page.under && site?.can(page.role));
  const galleries = linkTo("galleries");
  const out = () => {
    history.replaceState(null, "", location.pathname);
    signOut();
  };
  return h(
    "header.bar",
    h("span.brand", h("img", { src: "console/icon.svg", alt: "" }), "Resight"),
    site &&
      h(
        "a.gallery",
        { href: galleries, title: "Choose another gallery" },
        h("small", "Gallery"),
        " ",
        named(site.gallery.name),
      ),
    h("nav", { "aria-label": "Pages" }, tabs.map(tab)),
    h("a.plain", { href: "docs", target: "_blank" }, "API reference"),
    h("span.key", { title: `Roles: ${key.roles.join(", ")}` }, named(key.name)),
    button("Sign out", out, ".small"),
  );
}

addEventListener("hashchange", show);
keyEvents.addEventListener("refused", () =>
  signOut("The key is no longer accepted. Sign in again."),
);
// A file that misses its target would otherwise open in place of the console.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => {
    if (event.dataTransfer.types.includes("Files") && event.target.type !== "file")
      event.preventDefault();
  });
}
show();
