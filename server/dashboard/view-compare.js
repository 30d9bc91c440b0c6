// Any jobs on one chart, over one connection.
import { linkButton } from "./actions.js";
import { find, get, Problem } from "./api.js";
import { markOf, overlayCurves } from "./curve-cards.js";
import { Curves } from "./curve.js";
import { h, update } from "./dom.js";
import { count, duration, flatten, headline, jobName, number, setting } from "./format.js";
import { follow } from "./stream.js";
import { throttle } from "./timing.js";
import { badge, card, note, pageHead, table } from "./widgets.js";

const SHOWN_SETTINGS = 5;
const SCALE_OF_LOSS = ["dataset", "target", "task", "loss", "weight", "class_weight"];

/**
 * The fields that all the jobs have, with values that are not all the same.
 * @param {Fields[]} configs by dotted path
 */
const differences = (configs) =>
  Object.keys(configs[0]).filter(
    (path) =>
      path !== "name" &&
      configs.every((config) => path in config) &&
      configs.some((config) => String(config[path]) !== String(configs[0][path])),
  );

/**
 * Numbers the names if any two are the same, as they are for jobs that have no name of their own.
 * @param {string[]} names
 */
const distinct = (names) =>
  new Set(names).size < names.length ? names.map((name, i) => `${i + 1}. ${name}`) : names;

/**
 * @param {string} list job ids with commas between them
 * @param {AbortSignal} signal
 */
export async function compareView(list, signal) {
  const ids = [...new Set(list.split(",").filter(Boolean))];
  /** @type {Job[]} */
  const jobs = (await Promise.all(ids.map((id) => find(`v1/jobs/${id}`, signal)))).filter(Boolean);
  if (!jobs.length) throw new Problem({ status: 404, detail: "None of these jobs exists." });
  const gone = ids.length - jobs.length;
  const names = distinct(jobs.map(jobName));
  const curves = new Curves();
  const warning = h("div", "notes");
  const summary = table("Jobs");
  /** @type {Set<string | undefined>} */
  const stale = new Set();

  const runners = () =>
    jobs.map((job, index) => ({ name: names[index], curve: curves.of(job.id), index }));
  const overlay = overlayCurves({ title: "Curves" }, "val_loss", runners, signal);

  function show() {
    const configs = jobs.map((job) => flatten(job.config ?? {}));
    const paths = differences(configs);
    const apart = paths.filter((path) => SCALE_OF_LOSS.includes(path));
    update(
      warning,
      gone > 0 &&
        note(`Left out: ${count(gone, "job")} that cannot be found, and may have been deleted.`),
      apart.length > 0 &&
        note(`These jobs differ in ${apart.join(", ")}, so their losses may not be comparable.`),
    );
    const shown = paths.filter((path) => path !== "dataset").slice(0, SHOWN_SETTINGS);
    summary.show(
      ["Job", "Status", ...shown, { number: "Result" }, { number: "Epochs" }, { number: "Time" }],
      jobs.map((job, i) => [
        h(
          "a",
          { class: "key", href: `#/jobs/${job.id}`, "data-key": job.id },
          markOf(i),
          h("span", "clip", names[i]),
        ),
        badge(job),
        ...shown.map((path) => h("span", "clip", setting(configs[i][path]))),
        headline(job.metrics),
        number(job.progress.epoch),
        duration(job.train_seconds),
      ]),
    );
  }

  const refresh = throttle(
    async () => {
      for (const [i, { id }] of jobs.entries())
        if (stale.delete(id)) jobs[i] = await get(`v1/jobs/${id}`, signal);
      show();
    },
    700,
    signal,
  );

  /** @param {JobEvent} event */
  function onEvent(event) {
    if (event.type === "epoch") curves.of(event.job).add(event);
    stale.add(event.job);
    overlay.redraw();
    refresh();
  }

  show();
  follow({ jobs: jobs.map(({ id }) => id).join(","), types: "status,epoch,done" }, onEvent, signal);
  return h(
    "div",
    "stack",
    pageHead(
      `Overlay of ${count(jobs.length, "job")}`,
      h("p", "facts", "Point at a name to single out its curve, or press it to hide it."),
      linkButton(),
    ),
    warning,
    overlay.element,
    card(
      { title: "Jobs", about: "With the first few settings in which they differ." },
      summary.element,
    ),
  );
}
