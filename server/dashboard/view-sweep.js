// A sweep or a race of optimizers: the leaders' curves, the leaderboard, and loss by parameter.
import { action, curlButton, deleteAction, linkButton } from "./actions.js";
import { findDataset, get, hasEnded } from "./api.js";
import { legend, markOf, overlayCurves } from "./curve-cards.js";
import { Curves } from "./curve.js";
import { h, update } from "./dom.js";
import { count, datasetName, duration, headline, number, setting, sweepName } from "./format.js";
import { pickBox } from "./picks.js";
import { plot } from "./plot.js";
import { follow } from "./stream.js";
import { throttle } from "./timing.js";
import { badge, card, note, pageHead, progressBar, table } from "./widgets.js";

const DRAWN_TRIALS = 8;
const LISTED_TRIALS = 15;

/** @type {Omit<Series, "points">[]} */
const KINDS = [
  { label: "Best", color: "series-1", style: "dots" },
  { label: "Trial", color: "series-0", style: "dots" },
  { label: "Pruned", color: "muted", style: "rings" },
];

/**
 * The trials that have a curve. In a race an optimizer keeps its colour, whatever its place.
 * @param {Sweep} sweep
 */
function leaders({ config: { compare }, leaderboard }) {
  return leaderboard.slice(0, compare ? undefined : DRAWN_TRIALS).map((trial, place) => {
    const optimizer = trial.params["optimizer.name"];
    if (compare) return { trial, name: optimizer, index: compare.indexOf(optimizer) };
    return { trial, name: `Trial ${trial.trial}`, index: place };
  });
}

/**
 * @param {Sweep} sweep
 * @param {string} path of a param
 * @returns {Figure}
 */
function lossAgainst({ space, history, best }, path) {
  const range = space[path];
  const isList = Array.isArray(range);
  const numbers = isList && range.every((value) => typeof value === "number") ? range : null;
  const names = isList && !numbers ? range.map(setting) : undefined;
  const log = isList ? numbers !== null && Math.min(...numbers) > 0 : "log" in range;
  const series = KINDS.map((kind) => ({ ...kind, points: /** @type {Point[]} */ ([]) }));
  for (const { job, params, val_loss, reason } of history) {
    if (val_loss === null || !(path in params)) continue;
    const x = names ? names.indexOf(setting(params[path])) : params[path];
    series[job === best ? 0 : reason ? 2 : 1].points.push({ x, y: val_loss });
  }
  return { series, x: { title: path, names, log }, y: { title: "Validation loss", log: true } };
}

/**
 * @param {Sweep} sweep
 * @param {number} most
 * @returns {Parameters<ReturnType<typeof table>["show"]>}
 */
function standings(sweep, most) {
  const isRace = Boolean(sweep.config.compare);
  const paths = Object.keys(sweep.space).filter((path) => !isRace || path !== "optimizer.name");
  const drawn = leaders(sweep);
  const rows = sweep.leaderboard.slice(0, most).map((trial, place) => {
    const name = drawn[place]?.name ?? `Trial ${trial.trial}`;
    const link = { class: "key", href: `#/jobs/${trial.job}`, "data-key": trial.job };
    return [
      h("span", "muted", String(place + 1)),
      h("a", link, drawn[place] ? markOf(drawn[place].index) : h("i", "mark none"), name),
      h("b", "", trial.val_loss?.toPrecision(4) ?? "–"),
      ...paths.map((path) => setting(trial.params[path])),
      headline(trial.metrics),
      number(trial.epochs),
      duration(trial.train_seconds),
      badge(trial),
      pickBox(trial.job, name),
    ];
  });
  const short = paths.map((path) => path.replace(/^(optimizer|model)\.(?!name$)/, ""));
  const figures = ["Validation loss", ...short, "Result", "Epochs", "Time"].map((text) => ({
    number: text,
  }));
  return [["#", isRace ? "Optimizer" : "Trial", ...figures, "Status", { number: "Overlay" }], rows];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function sweepView(id, signal) {
  const path = `v1/sweeps/${id}`;
  /** @type {Sweep} */
  let sweep = await get(path, signal);
  const dataset = await findDataset(sweep.config.job.dataset, signal);
  const isRace = Boolean(sweep.config.compare);
  const curves = new Curves();
  const line = h("p", "facts");
  const tools = h("div", "row");
  const state = h("div", "notes");
  const board = table("Leaderboard");
  const plots = Object.keys(sweep.space).map((name) => ({
    name,
    ...plot(`Validation loss against ${name}`, signal, "square"),
  }));
  let listed = isRace ? Infinity : LISTED_TRIALS;
  const more = h("button", "plain", "Show every trial");
  more.addEventListener("click", () => {
    listed = Infinity;
    show();
  });

  const overlay = overlayCurves(
    isRace
      ? { title: "Race", about: "Each at its best learning rate." }
      : { title: "Leading trials", about: `The best ${DRAWN_TRIALS}, by validation loss.` },
    "best",
    () => leaders(sweep).map((each) => ({ ...each, curve: curves.of(each.trial.job) })),
    signal,
  );

  const refresh = throttle(
    async () => {
      if (hasEnded(sweep)) return;
      sweep = await get(path, signal);
      show();
    },
    400,
    signal,
  );

  function show() {
    const { trials, finished, pruned } = sweep.progress;
    update(
      line,
      badge(sweep),
      dataset && h("a", { href: `#/datasets/${dataset.id}` }, datasetName(dataset)),
      h("span", "", `${count(trials, "trial")}, ${number(pruned)} pruned`),
      hasEnded(sweep) &&
        sweep.best &&
        h("a", { href: `#/jobs/${sweep.best}` }, "Use the best model"),
    );
    update(
      tools,
      linkButton(),
      hasEnded(sweep)
        ? deleteAction(path, "Its trials and their models go with it.")
        : action({
            name: "Cancel",
            icon: "cancel",
            call: () => ({ method: "POST", path: `${path}/cancel` }),
            then: refresh,
          }),
    );
    update(
      state,
      sweep.error && note(sweep.error.message, "bad"),
      !hasEnded(sweep) &&
        progressBar(`${number(finished)} of ${count(trials, "trial")}`, sweep.progress),
    );
    board.show(...standings(sweep, listed));
    more.hidden = sweep.leaderboard.length <= listed;
    for (const { name, draw } of plots) draw(lossAgainst(sweep, name));
    overlay.redraw();
  }

  /** @param {JobEvent} event */
  function onEvent(event) {
    if (event.type === "epoch") curves.of(event.job).add(event);
    overlay.redraw();
    refresh();
  }

  show();
  follow({ sweep: id, types: "status,epoch,done" }, onEvent, signal).then(refresh);
  const repeat = curlButton("Run this sweep", () => ({
    method: "POST",
    path: "v1/sweeps",
    json: sweep.config,
  }));
  return h(
    "div",
    "stack",
    pageHead(sweepName(sweep), line, tools),
    state,
    overlay.element,
    card(
      {
        title: "Leaderboard",
        about: "Every trial is scored on the same validation rows.",
        tools: repeat,
      },
      board.element,
      more,
    ),
    card(
      {
        title: "Loss against each parameter",
        about:
          "A pruned trial was stopped early, so its loss is not final. One that diverged is left out.",
        tools: h("div", "row", ...legend(KINDS)),
      },
      h("div", "columns small-plots", ...plots.map(({ element }) => element)),
    ),
  );
}
