// The start: a file, dropped or chosen, or the sample.
import { curlButton } from "./actions.js";
import { request, send } from "./api.js";
import { curl } from "./curl.js";
import { h, icon, update } from "./dom.js";
import { readingFields } from "./reading.js";
import { note } from "./widgets.js";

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
  const reading = readingFields({});
  const options = h("details", "", h("summary", "", "Reading options"), reading.element);
  const outcome = h("div", "notes");
  /** @type {(file: File) => Call} */
  const call = (file) => ({ method: "POST", path: "v1/datasets", query: reading.read(), file });

  /** @param {File} file */
  async function upload(file, query = "") {
    const text = `Reading ${file.name}…`;
    update(outcome, h("p", "muted clip", text), h("progress", { "aria-label": text }));
    try {
      // Without the signal, so that a long upload goes on while the visitor looks at a job.
      const { id } = await send(call(file));
      if (!signal.aborted) location.hash = `#/datasets/${id}${query}`;
    } catch (error) {
      if (signal.aborted) throw error;
      const again = h("button", { class: "button", onclick: () => upload(file) }, "Try again");
      update(outcome, note(`${file.name}: ${/** @type {Error} */ (error).message}`, "bad"), again);
      options.open = true;
    }
  }

  async function takeSample() {
    const sample = await request({ path: "dashboard/penguins.csv" }, signal);
    await upload(new File([await sample.blob()], "penguins.csv"), "?target=species");
  }

  receive = upload;
  signal.addEventListener("abort", () => (receive = null));
  if (waiting) upload(waiting);
  waiting = null;

  const chooser = h("input", { type: "file", hidden: true });
  chooser.addEventListener("change", () => {
    if (chooser.files?.[0]) upload(chooser.files[0]);
    chooser.value = "";
  });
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
          h("button", { class: "button", onclick: () => chooser.click() }, "Choose a file"),
          curlButton("Upload", () => call(example)),
        ),
        h("button", { class: "button", onclick: takeSample }, "Try the penguins sample"),
      ),
      chooser,
    ),
    outcome,
    options,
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
