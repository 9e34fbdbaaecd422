// A tracklet's flow energy over its frames, with the frames that were chosen from it.

import { h, svg } from "../base/dom.js";
import { count } from "../base/format.js";

const [WIDTH, HEIGHT] = [860, 220];
const [LEFT, RIGHT, TOP, BOTTOM] = [28, WIDTH - 16, 26, HEIGHT - 40];

/** What one of a selection's groups of frames is called. */
export const groupName = ({ method }, n) => `${method === "cycle" ? "Cycle" : "Group"} ${n + 1}`;

export function flowPlot(stretches, { frames, selection }) {
  const values = stretches.flatMap(({ energy, regularised }) => [...energy, ...regularised]);
  const low = values.reduce((a, b) => Math.min(a, b));
  const range = values.reduce((a, b) => Math.max(a, b)) - low || 1;
  const last = Math.max(frames - 1, 1, ...stretches.map((one) => one.frames.at(-1)));
  const x = (frame) => LEFT + ((RIGHT - LEFT) * frame) / last;
  const y = (value) => BOTTOM - 14 - ((BOTTOM - TOP - 22) * (value - low)) / range;

  const curve = (kind) => (stretch) => {
    const points = stretch.frames.map(
      (frame, n) => `${x(frame).toFixed(1)},${y(stretch[kind][n]).toFixed(1)}`,
    );
    return svg(`polyline.${kind}`, { points: points.join(" ") });
  };
  const band = (cycle, n) => {
    const [start, end] = [x(Math.min(...cycle)), x(Math.max(...cycle))];
    return svg(
      "g.cycle",
      svg("rect", { x: start, y: TOP, width: Math.max(1, end - start), height: BOTTOM - TOP }),
      svg(
        "text",
        { x: (start + end) / 2, y: TOP - 8 },
        end - start > 48 ? groupName(selection, n) : n + 1,
      ),
      cycle.map((frame) =>
        svg("circle", { cx: x(frame), cy: BOTTOM, r: 4 }, svg("title", `Frame ${frame}`)),
      ),
    );
  };
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(1, last / 10)));
  const step = magnitude * [1, 2, 5, 10].find((unit) => last / (unit * magnitude) <= 10);
  const ticks = Array.from({ length: Math.floor(last / step) + 1 }, (_, n) => n * step);

  const label = `Flow energy over ${count(frames, "frame")}. Frames chosen: ${selection.cycles.flat().join(", ")}.`;
  const key = (kind, text) => h("span", h(`i.${kind}`), text);
  return h(
    "figure.flow",
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
      svg("path.axes", { d: `M${LEFT} ${TOP}V${BOTTOM}H${RIGHT}` }),
      selection.cycles.map(band),
      stretches.map(curve("energy")),
      stretches.map(curve("regularised")),
      ticks.map((frame) => svg("text", { x: x(frame), y: BOTTOM + 19 }, frame)),
      svg("text", { x: (LEFT + RIGHT) / 2, y: HEIGHT - 4 }, "Frame"),
      svg("text", { transform: `translate(16 ${(TOP + BOTTOM) / 2}) rotate(-90)` }, "Flow energy"),
    ),
    h(
      "figcaption.legend",
      key("energy", "Measured"),
      key("regularised", "Regularised"),
      key("likely", "Chosen frame"),
    ),
  );
}
