// A tracklet's kept frames. They need the key, so they are fetched rather than linked.

import { call, get } from "../base/api.js";
import { fill, h } from "../base/dom.js";

const nearby = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && entry.target.start()),
  { rootMargin: "200px" },
);

/** Loads when it nears the screen, and gives up when it leaves the page. */
class Strip extends HTMLElement {
  #life;

  connectedCallback() {
    this.#life = new AbortController();
    nearby.observe(this);
  }

  disconnectedCallback() {
    nearby.unobserve(this);
    this.#life.abort();
  }

  async start() {
    nearby.unobserve(this);
    try {
      const pictures = await this.load(this.#life.signal);
      fill(this, pictures.length ? pictures : h("span.blank", "No frames kept"));
    } catch (error) {
      fill(this, h("span.blank", { title: error.message }, "Frames did not load"));
    }
  }
}
customElements.define("film-strip", Strip);

const strip = (label, load) =>
  Object.assign(h("film-strip", { role: "img", "aria-label": label }), { load });

async function picture(site, id, number, signal) {
  const address = site.path("tracklets", id, "frames", number);
  const url = URL.createObjectURL(await call("GET", address, { signal, priority: "low" }));
  const image = h("img", { src: url, alt: "", title: `Frame ${number}` });
  await image.decode().finally(() => URL.revokeObjectURL(url)); // the element keeps its own copy
  return image;
}

/** At most `most` of the items, evenly spaced. */
export function spread(items, most) {
  if (items.length <= most) return items;
  return Array.from(
    { length: most },
    (_, n) => items[Math.floor(((n + 0.5) * items.length) / most)],
  );
}

function keptFrames(site, { selection }) {
  if (!selection || !site.gallery.keep_frames) return [];
  return [...new Set(selection.cycles.flat())].sort((a, b) => a - b);
}

export function framesStrip(site, id, numbers) {
  const load = (signal) => Promise.all(numbers.map((number) => picture(site, id, number, signal)));
  return strip(`Frames of tracklet ${id}`, load);
}

/** Of a tracklet, or of a match, which does not say which frames were kept. */
export function filmstrip(site, sighting, most) {
  return strip(`Frames of tracklet ${sighting.id}`, async (signal) => {
    const { id } = sighting;
    const tracklet =
      "selection" in sighting ? sighting : await get(site.path("tracklets", id), {}, signal);
    const numbers = spread(keptFrames(site, tracklet), most);
    return Promise.all(numbers.map((number) => picture(site, id, number, signal)));
  });
}

/** One frame from each of an identity's first tracklets. */
export function identityStrip(site, identity, most) {
  return strip(`Sightings of ${identity}`, async (signal) => {
    const { items } = await get(site.path("tracklets"), { identity, limit: most }, signal);
    const middle = (tracklet) =>
      spread(keptFrames(site, tracklet), 1).map((number) =>
        picture(site, tracklet.id, number, signal),
      );
    return Promise.all(items.flatMap(middle));
  });
}
