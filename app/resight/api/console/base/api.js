// Calls to the API, with the key that signed in. Addresses are relative, so that a proxy may serve
// the whole under a prefix.

const STORED = "resight.key";
let secret = sessionStorage.getItem(STORED);

/** Sends "refused" when the server no longer takes the key. */
export const keyEvents = new EventTarget();
export const hasKey = () => secret !== null;

export function useKey(key) {
  secret = key;
  if (key === null) sessionStorage.removeItem(STORED);
  else sessionStorage.setItem(STORED, key);
}

export class Problem extends Error {
  constructor(detail, status = 0) {
    super(detail);
    this.status = status;
  }
}

/** Join names into a path. Each stays one segment, whatever it holds. */
export function path(...names) {
  // A browser resolves these two even when they are escaped. The API allows neither as a name.
  if (names.some((name) => ["", ".", ".."].includes(name)))
    throw new Problem("That is not a name.");
  return names.map(encodeURIComponent).join("/");
}

/** Fields as [name, value] pairs, with lists repeated and blanks left out. */
export function pairsOf(fields) {
  return Object.entries(fields)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value !== null && value !== undefined && value !== "");
}

/** Answers JSON, a Blob for a picture, or null. Throws a Problem, or an AbortError. */
export async function call(method, address, options = {}) {
  const { query = {}, json, form, signal, priority, key = secret } = options;
  const headers = { Authorization: `Bearer ${key}` };
  let body;
  if (json) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(json);
  } else if (form) {
    body = new FormData();
    for (const [name, value] of pairsOf(form)) body.append(name, value);
  }
  const search = String(new URLSearchParams(pairsOf(query)));
  const url = `v1/${address}${search && "?"}${search}`;
  let response;
  try {
    response = await fetch(url, { method, headers, body, signal, priority });
  } catch {
    signal?.throwIfAborted();
    const also = form ? ", and that the files have not been moved" : "";
    throw new Problem(`The server did not answer. Check that it is running${also}.`);
  }
  if (response.status === 401 && key === secret) keyEvents.dispatchEvent(new Event("refused"));
  const answer = await contentOf(response);
  signal?.throwIfAborted();
  if (response.ok) return answer;
  throw new Problem(answer?.detail ?? `The server answered ${response.status}.`, response.status);
}

function contentOf(response) {
  const type = response.headers.get("Content-Type") ?? "";
  if (response.status === 204) return null;
  return type.includes("json") ? response.json() : response.blob();
}

export const get = (address, query, signal) => call("GET", address, { query, signal });

/** Every item of a paged list. */
export async function all(address, signal) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(address, { cursor, limit: 1000 }, signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** An id that makes a second try at an enrolment safe. `randomUUID` is missing over plain HTTP. */
export function newTrackletId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
