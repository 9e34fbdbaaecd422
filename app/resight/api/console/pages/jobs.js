// The list of jobs, and adapting, which is one of them.

import { call } from "../base/api.js";
import { ask } from "../base/dialogs.js";
import { button, h, heading } from "../base/dom.js";
import { empty, form, submit } from "../base/states.js";
import { jobList } from "../parts/joblist.js";

const ADAPTING =
  "Adapting learns what this site’s cameras do to a person’s looks, from the gallery and the matches " +
  "that you have confirmed. It checks itself on held-out data, and changes nothing unless it helps. " +
  "Searches go on meanwhile.";

export async function jobsPage({ site, signal }) {
  const whose = site.can("admin") ? "in this gallery" : "that this key started";
  const none = empty("No jobs", "Enrolling footage and adapting run as jobs, and are listed here.");
  return h(
    "div.narrow.stack",
    heading("Jobs", `Long work ${whose}, newest first.`),
    jobList(site, signal, { none }).node,
  );
}

export async function adaptPage({ site, signal }) {
  if (!site.takesPictures) {
    return [
      heading("Adapt"),
      empty("Nothing to adapt", "A gallery of your own vectors compares them as they are given."),
    ];
  }
  const none = empty(
    "No recent adaptation",
    "Each run is listed here, with its accuracy before and after.",
  );
  const wanted = ({ kind }) => kind === "adapt" || kind === "rollback";
  const jobs = jobList(site, signal, { wanted, none, limit: 100 });
  async function start(work) {
    await call("POST", site.path(work));
    await jobs.refresh();
  }
  const rollBack = () =>
    ask({
      title: "Roll back?",
      body: h(
        "p",
        "This undoes the last adaptation, change of model or rollback. Tracklets and labels stay as they are.",
      ),
      action: "Roll back",
      act: () => start("rollback"),
    });
  const starter = form(h("p", ADAPTING), [submit("Adapt now"), button("Roll back", rollBack)], () =>
    start("adapt"),
  );
  return h("div.narrow.stack", heading("Adapt"), h("section.card", starter), jobs.node);
}
