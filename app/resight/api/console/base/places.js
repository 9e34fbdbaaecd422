// Where the user is: `#/page?gallery=lobby&...`. Names travel in the query, where any is safe.

import { pairsOf, path } from "./api.js";

export function currentPlace() {
  const [page, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { page, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function linkTo(page, query = {}) {
  return `#/${page}?${new URLSearchParams(pairsOf(query))}`;
}

/** Show a place, or show it afresh if the user is there already. */
export function go(link = location.hash) {
  if (link === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link;
}

/** One gallery, as a signed-in key sees it. It lasts until sign-out. */
export class Site {
  /** The cameras met so far, as suggestions. The API has no list of them. */
  cameras = new Set();
  /** The last search's probe and filters, for the way back from a match's page. */
  search = {};

  constructor(key, gallery) {
    this.key = key;
    this.gallery = gallery;
  }

  can(role) {
    return allows(this.key, role);
  }

  /** False for a gallery of the caller's own vectors. */
  get takesPictures() {
    return this.gallery.descriptor !== "external";
  }

  path(...names) {
    return path("galleries", this.gallery.name, ...names);
  }

  link(page, query = {}) {
    return linkTo(page, { gallery: this.gallery.name, ...query });
  }

  noteCameras(sightings) {
    for (const { camera } of sightings) if (camera) this.cameras.add(camera);
  }
}

export const allows = (key, role) => key.roles.includes("admin") || key.roles.includes(role);
