// The start: a file, dropped or chosen, or the sample.
import { curlButton } from "./actions.js";
import { request, send } from "./api.js";
import { curl } from "./curl.js";
import { h, icon } from "./dom.js";
import { fileSender } from "./reading.js";

/** @type {((file: File) => void) | null} the start page's, while it is shown */
let receive = null;
/** @type {File | null} dropped on another page */
let waiting = null;

/** A file may be dropped anywhere, on any page. */
export function watchForDrops() {
  const hover = (/** @type {boolean} */ is) => document.body.classList.toggle("dragging", is);
  addEventListener("dragover", (event) => {
    if (hover(Boolean(event.dataTransfer?.types.includes("Files")))) event.preventDefault();
  });
  addEventListener("dragleave", () => hover(false));
  addEventListener("drop", (event) => {
    hover(false);
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    if (receive) return receive(file);
    waiting = file;
    location.hash = "#/";
  });
}

/**
 * @param {string} _
 * @param {AbortSignal} signal
 */
export async function homeView(_, signal) {
  // Any call will do to learn whether the daemon serves this page, and wants a token.
  await request({ path: "v1/schedules" }, signal);
  /** @type {(file: File, query: Record<string, string>) => Call} */
  const call = (file, query) => ({ method: "POST", path: "v1/datasets", query, file });
  /** @type {File | null} */
  let sample = null;

  const sender = fileSender(async (file, options) => {
    // Without the signal, so that a long upload goes on while the visitor looks at a job.
    const { id } = await send(call(file, options));
    const query = file === sample ? "?target=species" : "";
    if (!signal.aborted) location.hash = `#/datasets/${id}${query}`;
  }, "Reading options");

  async function takeSample() {
    const response = await request({ path: "dashboard/penguins.csv" }, signal);
    sample = new File([await response.blob()], "penguins.csv");
    await sender.submit(sample);
  }

  receive = sender.submit;
  signal.addEventListener("abort", () => (receive = null));
  if (waiting) sender.submit(waiting);
  waiting = null;

  const example = new File([], "table.csv");
  const oneCall = curl({
    method: "POST",
    path: "v1/train",
    query: { format: "text" },
    file: example,
  });

  return h(
    "div",
    "home stack",
    h("h1", { tabindex: -1 }, "Train a model on your table"),
    h(
      "p",
      "lead muted",
      "Pick a column to predict, watch the loss fall, and put the model to work.",
    ),
    h(
      "div",
      "drop stack",
      icon("upload"),
      h("h2", "", "Drop a file here"),
      h("p", "muted", "CSV, JSON, JSON Lines, ARFF, LIBSVM or .npy, also in gzip, zstd or zip"),
      h(
        "div",
        "row",
        h(
          "span",
          "split primary",
          h("button", { class: "button", onclick: sender.choose }, "Choose a file"),
          curlButton("Upload", () => call(example, sender.options())),
        ),
        h("button", { class: "button", onclick: takeSample }, "Try the penguins sample"),
      ),
    ),
    sender.element,
    h("h2", "", "Or from a terminal"),
    h("pre", { tabindex: 0 }, `${oneCall} -F target=COLUMN -N`),
    h(
      "p",
      "muted small",
      "The sample is the Palmer penguins table (CC0), collected by Kristen Gorman and Palmer " +
        "Station Antarctica LTER and packaged by Allison Horst, Alison Hill and Kristen Gorman. " +
        "Charts are drawn by Chart.js (MIT).",
    ),
  );
}
