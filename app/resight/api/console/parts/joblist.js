// A gallery's jobs, newest first, kept up to date for as long as the page is open.

import { get } from "../base/api.js";
import { button, fill, h } from "../base/dom.js";
import { failure, loading } from "../base/states.js";
import { isOpen, jobCard } from "./job.js";

const [BUSY_MILLISECONDS, IDLE_MILLISECONDS] = [700, 5000];
const [AT_FIRST, AT_MOST] = [25, 1000];

/** Lists the jobs that are `wanted`, or shows `none`. `refresh()` asks again at once. */
export function jobList(site, signal, { wanted = () => true, none = null, limit = AT_FIRST }) {
  const cards = new Map();
  const list = h("ul.stack", { "aria-label": "Jobs" });
  const state = h("div", none && loading());
  const older = button("Show older", () => {
    limit = Math.min(AT_MOST, 2 * limit);
    refresh();
  });
  older.hidden = true;
  let timer;
  let latest = 0;

  function show(jobs) {
    let previous = null;
    for (const job of jobs) {
      if (cards.has(job.id)) cards.get(job.id).update(job);
      else {
        cards.set(job.id, jobCard(site, job));
        list.insertBefore(
          cards.get(job.id).node,
          previous ? previous.nextSibling : list.firstChild,
        );
      }
      previous = cards.get(job.id).node;
    }
    const now = cards.size ? null : none;
    if (state.firstChild !== now) fill(state, now);
  }

  async function refresh() {
    clearTimeout(timer);
    const turn = ++latest;
    const page = await get("jobs", { gallery: site.gallery.name, limit }, signal).catch(
      (error) => error,
    );
    if (signal.aborted || turn !== latest) return;
    const jobs = page.items?.filter(wanted) ?? [];
    if (page instanceof Error) fill(state, failure(page, refresh));
    else show(jobs);
    older.hidden = !none || !page.next_cursor || limit === AT_MOST;
    timer = setTimeout(refresh, jobs.some(isOpen) ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
  }

  refresh();
  return { node: h("div.stack.jobs", state, list, h("div.more", older)), refresh };
}
