// Drawing a box on a picture: by pointer, by arrow keys or by typing. A box is
// [left, top, width, height] in pixels of the upright picture, as the API takes it.

import { dialog } from "../base/dialogs.js";
import { button, field, h, newId } from "../base/dom.js";
import { form, submit } from "../base/states.js";

const SMALLEST = 8;
const SIDES = ["Left", "Top", "Width", "Height"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HELP =
  "Drag around one person, head to feet. Or use the arrow keys to move the box, and Shift with them to resize it.";

const within = (value, least, most) => Math.max(least, Math.min(most, Math.round(value)));

/** A canvas of part of a bitmap, no larger than `most` pixels a side. */
export function canvasOf(bitmap, box, most) {
  const [left, top, width, height] = box ?? [0, 0, bitmap.width, bitmap.height];
  const scale = Math.min(1, most / Math.max(width, height));
  const canvas = h("canvas", {
    width: Math.ceil(width * scale),
    height: Math.ceil(height * scale),
  });
  canvas
    .getContext("2d")
    .drawImage(bitmap, left, top, width, height, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** Resolves to {box}, with a null box for the whole picture, or to null if dismissed. */
export function drawBox(bitmap, earlier) {
  const { width: across, height: down } = bitmap;
  const inputs = SIDES.map((_, n) =>
    h("input", { type: "number", required: true, min: n < 2 ? 0 : SMALLEST, onchange: typed }),
  );
  const outline = h("div.outline");
  const help = h("p.quiet", { id: newId() }, HELP);
  const spoken = h("span.unseen", { "aria-live": "polite" });
  const stage = h(
    "div.stage",
    {
      tabindex: 0,
      autofocus: true,
      role: "application",
      "aria-label": "Box around the person",
      "aria-describedby": help.id,
      style: { aspectRatio: `${across} / ${down}`, width: `min(100%, ${(58 * across) / down}vh)` },
      onkeydown: pressed,
      onpointerdown: startDrag,
      onpointermove: drag,
    },
    canvasOf(bitmap, null, 2048),
    outline,
  );
  let box;
  let anchor;

  function place([left, top, width, height]) {
    const size = [within(width, SMALLEST, across), within(height, SMALLEST, down)];
    box = [within(left, 0, across - size[0]), within(top, 0, down - size[1]), ...size];
    box.forEach((value, n) => {
      inputs[n].value = value;
      outline.style[SIDES[n].toLowerCase()] = `${(100 * value) / (n % 2 ? down : across)}%`;
    });
  }

  function typed() {
    // What was typed last wins: a far edge that leaves the picture is cut, and nothing is moved.
    const [left, top, width, height] = inputs.map((input) => Number(input.value));
    place([left, top, Math.min(width, across - left), Math.min(height, down - top)]);
  }

  function pressed(event) {
    if (event.key === "Enter") stage.closest("form").requestSubmit();
    else if (event.key in ARROWS) {
      const [x, y] = ARROWS[event.key].map(
        (unit) => unit * Math.ceil(Math.max(across, down) / 100),
      );
      const change = event.shiftKey ? [0, 0, x, y] : [x, y, 0, 0];
      place(box.map((value, n) => value + change[n]));
      spoken.textContent = box.map((value, n) => `${SIDES[n]} ${value}`).join(", ");
    } else return;
    event.preventDefault();
  }

  function pointOf({ clientX, clientY }) {
    const shown = stage.getBoundingClientRect();
    return [
      within(((clientX - shown.left) / shown.width) * across, 0, across),
      within(((clientY - shown.top) / shown.height) * down, 0, down),
    ];
  }

  function startDrag(event) {
    if (event.button !== 0) return;
    anchor = pointOf(event);
    stage.setPointerCapture(event.pointerId);
  }

  function drag(event) {
    if (!stage.hasPointerCapture(event.pointerId)) return;
    const point = pointOf(event);
    const size = point.map((value, n) => Math.abs(value - anchor[n]));
    // A click that slips is not a new box.
    if (Math.max(...size) >= SMALLEST)
      place([...point.map((value, n) => Math.min(value, anchor[n])), ...size]);
  }

  const width = Math.min(down / 4, across / 2);
  place(earlier ?? [(across - width) / 2, down / 4, width, down / 2]);
  const content = (close) =>
    form(
      [
        help,
        stage,
        spoken,
        h(
          "div.row.sides",
          inputs.map((input, n) => field(SIDES[n], input)),
        ),
      ],
      [
        button("Cancel", () => close()),
        button("Use the whole picture", () => close({ box: null })),
        submit("Use this box"),
      ],
      () => close({ box }),
    );
  return dialog("Draw a box around the person", content, ".wide");
}
