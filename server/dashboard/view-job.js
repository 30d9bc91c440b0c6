// One job: live while it trains, and its results when it has ended.
import { action, deleteAction, linkButton } from "./actions.js";
import { findDataset, get, hasEnded } from "./api.js";
import { jobCurves } from "./curve-cards.js";
import { Curve, MOST_EVENTS } from "./curve.js";
import { h, update } from "./dom.js";
import { count, datasetName, duration, flatten, jobName, number, setting } from "./format.js";
import { downloadCard, predictCard } from "./predict.js";
import { metricTiles, resultCards } from "./results.js";
import { follow } from "./stream.js";
import { throttle } from "./timing.js";
import { badge, emptyPage, note, notices, pageHead, progressBar } from "./widgets.js";

/** Notices speak of job fields. These are the same steps in the dataset's form. */
const REMEDIES = new Map([
  ["likely_leak", "Untick columns and train again"],
  ["random_split_in_time", "Change “Validate on” and train again"],
]);

/**
 * The dataset's form, with the job's choice of columns.
 * @param {Job} job
 */
function formAddress({ config: { dataset, target, ignore, validation } }) {
  const query = new URLSearchParams({ target });
  for (const name of ignore ?? []) query.append("ignore", name);
  if (validation?.time) query.set("time", validation.time);
  return `#/datasets/${dataset}?${query}`;
}

/**
 * @param {Job} job
 * @param {Dataset | null} dataset
 */
function facts(job, dataset) {
  return [
    badge(job),
    dataset
      ? h("a", { href: formAddress(job) }, datasetName(dataset))
      : h("span", "", "dataset deleted"),
    job.sweep && h("a", { href: `#/sweeps/${job.sweep}` }, "its sweep"),
    job.worker && h("a", { href: "#/workers" }, `on ${job.worker}`),
    hasEnded(job) &&
      h("span", "", `${count(job.progress.epoch, "epoch")} in ${duration(job.train_seconds)}`),
    hasEnded(job) &&
      job.best_epoch !== null &&
      h("span", "", `kept epoch ${number(job.best_epoch)}`),
  ];
}

/**
 * @param {Job} job
 * @param {() => void} then
 */
function buttons(job, then) {
  const path = `v1/jobs/${job.id}`;
  if (hasEnded(job))
    return job.sweep ? [] : [deleteAction(path, "The job's model and curves go with it.")];
  /** @type {(verb: string) => () => Call} */
  const order = (verb) => () => ({ method: "POST", path: `${path}/${verb}` });
  return [
    job.status === "paused"
      ? action({ name: "Resume", key: "pause", icon: "play", call: order("resume"), then })
      : action({ name: "Pause", key: "pause", icon: "pause", call: order("pause"), then }),
    action({ name: "Cancel", icon: "cancel", call: order("cancel"), then }),
  ];
}

/** @param {Job} job */
function settings({ config }) {
  const given = Object.entries(flatten(config)).filter(
    ([, value]) => value !== null && value.length !== 0,
  );
  const items = given.map(([name, value]) =>
    h("div", "", h("dt", "", name), h("dd", "", setting(value))),
  );
  const again = action({
    name: "Train again",
    call: () => ({ method: "POST", path: "v1/jobs", json: config }),
    then: ({ id }) => (location.hash = `#/jobs/${id}`),
  });
  return [h("dl", "settings", ...items), again];
}

/**
 * @param {string} id or an alias
 * @param {AbortSignal} signal
 */
export async function jobView(id, signal) {
  /** @type {Job} */
  let job = await get(`v1/jobs/${id}`, signal);
  if (!job.config) {
    const remove = deleteAction(`v1/jobs/${job.id}`, "Nothing of it can be read.");
    return emptyPage("This job is damaged", job.error?.message ?? "", remove);
  }
  const dataset = await findDataset(job.config.dataset, signal);
  const epochs = new Curve();
  const steps = new Curve();
  const curves = jobCurves(epochs, steps, () => (hasEnded(job) ? job.best_epoch : null), signal);
  const line = h("p", { class: "facts", role: "status" });
  const tools = h("div", "row");
  const state = h("div", "notes");
  const notes = h("div", "notes");
  const tiles = h("div", "notes");
  const results = h("div", "stack");
  const config = h("div", "stack");
  let isFinal = false;
  let noticed = 0;

  const refresh = throttle(
    async () => {
      if (isFinal) return;
      job = await get(`v1/jobs/${job.id}`, signal);
      show();
    },
    300,
    signal,
  );

  const remedyFor = (/** @type {string} */ code) =>
    dataset && REMEDIES.has(code) && h("a", { href: formAddress(job) }, REMEDIES.get(code));

  function show() {
    isFinal = hasEnded(job);
    const { epoch, epochs: planned } = job.progress;
    const stage =
      job.status === "queued"
        ? "Waiting for its turn"
        : `Epoch ${number(epoch)} of ${number(planned)}`;
    update(line, ...facts(job, dataset));
    update(tools, linkButton(), ...buttons(job, refresh));
    update(
      state,
      job.error && note(job.error.message, "bad"),
      !isFinal && progressBar(stage, job.progress),
    );
    // Only when there are new ones, or a list that was unfolded would fold again.
    if (job.notices.length !== noticed) update(notes, ...notices(job.notices, remedyFor));
    noticed = job.notices.length;
    update(tiles, ...metricTiles(job));
    if (isFinal || !config.hasChildNodes()) config.replaceChildren(...settings(job));
    curves.redraw();
    curves.element.hidden = isFinal && !epoch && !job.config.log_every;
    if (isFinal && job.best_epoch !== null)
      showResults().catch((error) => results.append(note(error.message, "bad")));
  }

  async function showResults() {
    /** @type {Model | null} */
    const model = await get(`v1/jobs/${job.id}/model`, signal).catch((error) => {
      if (error.status !== 409) throw error;
      return null;
    });
    if (!model) return;
    results.append(
      h("div", "columns", ...(await resultCards(job, model, dataset, signal))),
      predictCard(job, model, dataset),
      downloadCard(job, model),
    );
  }

  /** @param {JobEvent} event */
  function onEvent(event) {
    if (event.type === "epoch") epochs.add(event);
    if (event.type === "step") steps.add(event);
    curves.redraw();
    refresh();
  }

  show();
  follow(
    { jobs: job.id, every: Math.ceil(job.progress.epoch / MOST_EVENTS) || 1 },
    onEvent,
    signal,
  );
  return h(
    "div",
    "stack",
    pageHead(jobName(job), line, tools),
    state,
    notes,
    tiles,
    curves.element,
    results,
    h("details", "card", h("summary", "", "Settings"), config),
  );
}
