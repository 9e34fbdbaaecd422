// Numbers and times in words. Times are shown in the browser's zone.

const MOMENT = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});

export const ZONE = MOMENT.resolvedOptions().timeZone;
export const moment = (time) => MOMENT.format(new Date(time));

export function count(number, one, many = `${one}s`) {
  return `${number.toLocaleString()} ${number === 1 ? one : many}`;
}

/** Never 0% or 100%: no match is certain. */
export function chance(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(100 * probability)}%`;
}

/** 0:07, or 1:02:07. */
export function elapsed(seconds) {
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  const hours = Math.floor(seconds / 3600);
  return `${hours ? `${hours}:${two(seconds / 60)}` : Math.floor(seconds / 60)}:${two(seconds)}`;
}

/** A tracklet's place in its footage. Callers write metadata too, so its shape is checked. */
export function footageOf({ metadata }) {
  const { starts, ends } = metadata.footage ?? {};
  const sound = Number.isFinite(starts) && Number.isFinite(ends) && 0 <= starts && starts <= ends;
  return sound && ends < 1e9 ? metadata.footage : null;
}

export function when(sighting) {
  if (sighting.observed_at) return moment(sighting.observed_at);
  const footage = footageOf(sighting);
  return footage
    ? `${elapsed(footage.starts)} to ${elapsed(footage.ends)} in its footage`
    : "No time";
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A reason from the API, which is written to follow a colon. */
export const sentence = (text) => capitalised(text) + (/[.?]$/.test(text) ? "" : ".");
