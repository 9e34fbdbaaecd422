// Loading, empty and failed: the states of anything that waits for the server.

import { get } from "./api.js";
import { button, fill, h } from "./dom.js";

const NOTICE_MILLISECONDS = 7000;

export function loading(text = "Loading…") {
  return h("div.state.loading", { role: "status" }, h("span.spinner"), text);
}

export function empty(title, text, ...actions) {
  return h("div.state", h("h2", title), h("p", text), h("div.actions", actions));
}

export function failure(error, retry) {
  const again = retry ? button("Try again", retry, ".small") : null;
  return h("div.failure", { role: "alert" }, h("span", error.message), again);
}

/** Say that something was done, to the eye and to a screen reader. */
export function notify(...text) {
  const notice = h("div.notice", text);
  fill(document.getElementById("notices"), notice);
  setTimeout(() => notice.remove(), NOTICE_MILLISECONDS);
}

/** A part of a page that shows the answer to the latest question, and never to an earlier one. */
export class Region {
  node = h("div.region");
  #page;
  #latest = new AbortController();

  /** `signal` ends with the page. */
  constructor(signal) {
    this.#page = signal;
  }

  show(...content) {
    this.#latest.abort();
    fill(this.node, content);
  }

  /** `produce(signal)` resolves to the content. */
  async load(produce, text) {
    this.show(loading(text));
    this.#latest = new AbortController();
    const signal = AbortSignal.any([this.#page, this.#latest.signal]);
    const retry = () => this.load(produce, text);
    const content = await produce(signal).catch((error) => failure(error, retry));
    if (!signal.aborted) fill(this.node, content);
  }
}

/** Put a list's first page in `list`, with a button for the next. Null if there is nothing. */
export async function paged(list, address, query, signal, render) {
  const footer = h("div.more");
  async function add(cursor) {
    const page = await get(address, { ...query, cursor }, signal);
    const nodes = page.items.map(render);
    list.append(...nodes);
    fill(footer, page.next_cursor && button("Show more", () => more(page.next_cursor)));
    return nodes;
  }
  async function more(cursor) {
    fill(footer, loading());
    try {
      (await add(cursor))[0]?.querySelector("a, button, input")?.focus();
    } catch (error) {
      fill(
        footer,
        failure(error, () => more(cursor)),
      );
    }
  }
  return (await add(null)).length ? [list, footer] : null;
}

/** A form that sends once at a time, and shows a refusal above its buttons. */
export function form(fields, buttons, send) {
  const problem = h("div.problem");
  const node = h("form.stack", { onsubmit }, fields, problem, h("div.actions", buttons));
  async function onsubmit(event) {
    event.preventDefault();
    if (node.ariaBusy) return;
    node.ariaBusy = "true"; // a disabled button would lose the focus
    fill(problem);
    try {
      await send();
    } catch (error) {
      if (node.isConnected) fill(problem, failure(error));
      else if (error.status !== 401) notify(error.message); // the user left during a long upload
    } finally {
      node.ariaBusy = null;
    }
  }
  return node;
}

export const submit = (label, kind = ".primary") => h(`button${kind}`, { type: "submit" }, label);
