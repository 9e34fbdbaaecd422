// Sightings across cameras: a lane for each camera, and a mark for each sighting.

import { h, named } from "../base/dom.js";
import { ZONE, count, elapsed, footageOf, when } from "../base/format.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const STEPS = [
  ...[1, 2, 5, 10, 30].flatMap((unit) => [unit, unit * MINUTE]),
  ...[1, 3, 6, 12, 24].map((hours) => hours * HOUR),
].sort((a, b) => a - b);
const TICKS = 7;
const ARROWS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
/** The share of the axis, in percent, that a mark needs to itself. */
const MARK = 3.5;

/**
 * A mark is {sighting, text, label, kind, act}. Sightings with no time, but with a place in their
 * footage, get an axis of their own, since the two kinds of time cannot be compared.
 */
export function timeline(marks, legend) {
  const [dated, filmed] = [[], []];
  for (const mark of marks) {
    const { observed_at: time, camera, id } = mark.sighting;
    const footage = footageOf(mark.sighting);
    const lasts = footage ? footage.ends - footage.starts : 0;
    if (time)
      dated.push({ ...mark, lane: camera ?? "No camera", at: Date.parse(time) / 1000, lasts });
    else if (footage)
      filmed.push({
        ...mark,
        lane: camera ?? `Footage ${id.replace(/-\d+$/, "")}`,
        at: footage.starts,
        lasts,
      });
  }
  const missing = marks.length - dated.length - filmed.length;
  const days = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
  const times = dated.map(({ at }) => 1000 * at);
  return h(
    "section.card.timeline",
    { "aria-label": "Timeline" },
    h("header", h("h2", "Timeline"), missing < marks.length && legend),
    dated.length > 0 &&
      chart(
        dated,
        `${days.formatRange(Math.min(...times), Math.max(...times))}, ${ZONE} time`,
        true,
      ),
    filmed.length > 0 && chart(filmed, "Time from the start of each camera’s footage", false),
    missing > 0 && h("p.quiet", `Not shown: ${count(missing, "sighting")} with no time.`),
  );
}

function chart(marks, caption, isClock) {
  const first = Math.min(...marks.map(({ at }) => at));
  const last = Math.max(...marks.map(({ at, lasts }) => at + lasts));
  const margin = Math.max(0.03 * (last - first), last > first ? 0.2 : 30);
  const [from, span] = [first - margin, last - first + 2 * margin];
  const percent = (seconds) => (100 * seconds) / span;
  const ticks = ticksOf(from, span, isClock).map(([at, text]) => [`${percent(at - from)}%`, text]);
  const lanes = Map.groupBy(
    marks.toSorted((a, b) => a.at - b.at),
    ({ lane }) => lane,
  );

  function track(own) {
    const ends = []; // marks that would overlap take the next row down
    const nodes = own.map(({ at, lasts, sighting, text, label, kind, act }) => {
      const left = percent(at - from);
      const free = ends.findIndex((end) => end <= left);
      const row = free < 0 ? ends.length : free;
      ends[row] = left + Math.max(MARK, percent(lasts) + 1.5);
      const title = `${label}, ${sighting.camera ?? "no camera"}, ${when(sighting)}`;
      const style = { left: `${left}%`, width: `${percent(lasts)}%`, top: `${3 + 22 * row}px` };
      return h(
        `button.mark.${kind}`,
        { type: "button", tabindex: -1, title, "aria-label": title, style, onclick: act },
        text,
      );
    });
    const rules = ticks.map(([left]) => h("span.rule", { style: { left } }));
    return h("div.track", { style: { height: `${4 + 22 * ends.length}px` } }, rules, nodes);
  }

  const figure = h(
    "figure",
    h(
      "div.lanes",
      { onkeydown: rove },
      [...lanes].map(([name, own]) =>
        h("div.lane", h("span", { title: name }, named(name)), track(own)),
      ),
    ),
    h(
      "div.axis",
      { "aria-hidden": "true" },
      h(
        "div.track",
        ticks.map(([left, text]) => h("span", { style: { left } }, text)),
      ),
    ),
    h("figcaption", caption),
  );
  figure.querySelector(".mark").tabIndex = 0;
  return figure;
}

/** The marks are one stop for Tab, or a long timeline would stand in the way of what follows. */
function rove(event) {
  const marks = [...event.currentTarget.querySelectorAll(".mark")];
  const next = marks[marks.indexOf(event.target) + ARROWS[event.key]];
  if (!next) return;
  event.preventDefault();
  for (const mark of marks) mark.tabIndex = mark === next ? 0 : -1;
  next.focus();
}

/** [seconds, text] at round times. On a clock, they are round in the browser's zone. */
function ticksOf(from, span, isClock) {
  const step = STEPS.find((one) => span / one <= TICKS) ?? DAY * Math.ceil(span / DAY / TICKS);
  const shift = isClock ? MINUTE * new Date(1000 * from).getTimezoneOffset() : 0;
  const clock = new Intl.DateTimeFormat(undefined, {
    ...(span > 300 * DAY && { year: "numeric" }),
    ...(span > DAY && { month: "short", day: "numeric" }),
    ...(step < DAY && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    ...(step < MINUTE && { second: "2-digit" }),
  });
  const ticks = [];
  const end = from + 0.97 * span; // a later label would be cut by the edge
  for (let at = Math.ceil((from - shift) / step) * step + shift; at <= end; at += step) {
    if (isClock || at >= 0) ticks.push([at, isClock ? clock.format(1000 * at) : elapsed(at)]);
  }
  return ticks;
}
