// A search's options.

import { button, choice, field, fill, h, named, select, timeInput, timeOf } from "../base/dom.js";
import { cameraInput } from "./sightings.js";

/** Gives the form and `read()`, which answers the API's fields. `form.onsubmit` is the caller's. */
export function searchFilters(site) {
  const apply = () => node.requestSubmit();
  const [own, ownList] = cameraInput(site);
  const [camera, cameraList] = cameraInput(site);
  const rule = select(
    [
      ["cameras", "Only these"],
      ["exclude_cameras", "All but these"],
    ],
    "cameras",
    { "aria-label": "Camera rule" },
  );
  const [after, before] = [timeInput(), timeInput()];
  const k = select(
    [10, 25, 50, 100].map((number) => [number, number]),
    10,
  );
  const grouped = h("input", { type: "checkbox" });
  const cameras = new Set();
  const chips = h("div.chips");

  function showChips() {
    const remove = (name) => () => {
      cameras.delete(name);
      camera.focus();
      apply();
    };
    const chip = (name) =>
      button([named(name), " ×"], remove(name), ".chip", { "aria-label": `Remove ${name}` });
    fill(chips, [...cameras].map(chip));
  }

  function read() {
    if (camera.value) cameras.add(camera.value);
    camera.value = "";
    showChips();
    return {
      k: Number(k.value),
      camera: own.value.trim() || null,
      [rule.value]: [...cameras],
      after: timeOf(after),
      before: timeOf(before),
      group_by: grouped.checked ? "identity" : "tracklet",
    };
  }

  function clear() {
    node.reset();
    cameras.clear();
    showChips();
    apply();
  }

  camera.placeholder = "Any camera";
  const ownField = field("Probe’s camera", own);
  const node = h(
    "form.card.stack.filters",
    { "aria-label": "Filters" },
    h("div.row", field("Cameras", camera), cameraList, rule),
    chips,
    h("div.beside", field("From", after), field("Until", before)),
    h("div.row", ownField, ownList, field("Matches", k)),
    choice(grouped, "One match for each identity"),
    h(
      "div.actions",
      button("Clear filters", clear),
      h("button.primary", { type: "submit" }, "Search"),
    ),
  );
  /** A stored probe has a camera already. */
  const askCamera = (asks) => (ownField.hidden = !asks);
  return { node, read, askCamera };
}
