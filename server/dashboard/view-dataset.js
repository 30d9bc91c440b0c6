// A dataset as it was read, beside the form that trains on it.
import { action, curlButton, deleteAction } from "./actions.js";
import { daemon, get, send } from "./api.js";
import { h, update } from "./dom.js";
import { count, datasetName, number } from "./format.js";
import { readingFields } from "./reading.js";
import { trainForm } from "./train-form.js";
import { card, field, notices, pageHead, select, table } from "./widgets.js";

const PREVIEW_ROWS = 8;
const SHOWN_COLUMNS = 100;

/** @param {Column} column */
function values({ type, distinct = 0, min, max }) {
  if (type === "category") return count(distinct, "level");
  const ends = [min, max].map((end) => (typeof end === "string" ? end.slice(0, 10) : number(end)));
  return ends.join(" to ");
}

/** @param {Cell | object} cell a LIBSVM row's entries are one object */
function cellOf(cell) {
  if (cell === null) return h("span", "missing", "missing");
  return h(
    "span",
    "clip",
    typeof cell === "object" ? JSON.stringify(cell).slice(0, 200) : String(cell),
  );
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function datasetView(id, signal) {
  /** @type {[Dataset, {data: Variant[]}, {data: Variant[]}]} */
  const [first, optimizers, schedules] = await Promise.all([
    get(`v1/datasets/${id}`, signal),
    get("v1/optimizers", signal),
    get("v1/schedules", signal),
  ]);
  let dataset = first;
  const given = new URLSearchParams(location.hash.split("?")[1]);
  const unused = new Set(given.getAll("ignore"));
  const head = h("div");
  const notes = h("div", "notes");
  const columns = table("Columns");
  const preview = table("First rows");
  const cut = h("p", "muted small");
  const search = h("input", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
    oninput: showColumns,
  });
  const target = h("select", { name: "target", required: true, onchange: showColumns });
  const time = h("select", { name: "validation.time" });
  const split = field("Validate on", time);
  const reading = readingFields(dataset.options);

  /** @type {(options: Record<string, string>) => Call} */
  const readAgain = (options) => ({
    method: "POST",
    path: "v1/datasets",
    query: { from: dataset.id, ...options },
  });

  /** @type {Promise<unknown>} */
  let corrected = Promise.resolve();

  /**
   * Each correction builds on the one before, and no job starts on a table that is being replaced.
   * @param {() => Call} call
   */
  function correct(call) {
    target.setCustomValidity("The table is being read again. Wait for your correction to show.");
    const done = corrected.then(() => send(call(), signal)).then(show);
    const mine = (corrected = Promise.allSettled([done]));
    return done.finally(() => corrected === mine && target.setCustomValidity(""));
  }

  /** @param {Column} column */
  function typeChoice({ name, type }) {
    const choice = select(["number", "category", "date"], type, {
      "aria-label": `Type of ${name}`,
      "data-key": `type ${name}`,
    });
    choice.addEventListener("change", () => {
      const change = { [`types.${name}`]: choice.value };
      correct(() => readAgain({ ...dataset.options, ...change })).finally(
        () => (choice.value = type),
      );
    });
    return choice;
  }

  /** @param {Column} column */
  function useChoice({ name }) {
    if (name === target.value) return h("span", "badge target", "target");
    const onchange = () => unused.delete(name) || unused.add(name);
    const box = h("input", { type: "checkbox", "aria-label": `Use ${name}`, onchange });
    box.checked = !unused.has(name);
    return box;
  }

  function showColumns() {
    const wanted = search.value.toLowerCase();
    const found = dataset.columns.filter(({ name }) => name.toLowerCase().includes(wanted));
    columns.show(
      ["Column", "Use", "Type", "Values", { number: "Missing" }],
      found
        .slice(0, SHOWN_COLUMNS)
        .map((column) => [
          h("b", { class: "clip", title: column.name }, column.name),
          useChoice(column),
          typeChoice(column),
          h("span", "muted", values(column)),
          h("span", column.missing ? "" : "muted", number(column.missing)),
        ]),
    );
    update(
      cut,
      found.length > SHOWN_COLUMNS &&
        `The first ${SHOWN_COLUMNS} of ${count(found.length, "column")}.`,
    );
  }

  /**
   * Reading a file another way makes another dataset, which takes this one's place on the page.
   * @param {Dataset} next
   */
  async function show(next) {
    const limit = Math.min(PREVIEW_ROWS, next.rows);
    /** @type {{data: Cell[][]}} */
    const { data } = await get(`v1/datasets/${next.id}/rows`, signal, { limit });
    dataset = next;
    if (next !== first) {
      history.replaceState(null, "", `#/datasets/${next.id}`);
      daemon.dispatchEvent(new Event("change"));
    }
    const { format, compression } = next.read_as;
    const facts = [
      count(next.rows, "row"),
      count(next.columns.length + (next.sparse?.width ?? 0), "column"),
      compression ? `${format} in ${compression}` : format,
    ];
    const remove = deleteAction(
      `v1/datasets/${next.id}`,
      "Models that were trained on this dataset are kept.",
    );
    head.replaceChildren(
      pageHead(
        datasetName(next),
        h("p", "facts", ...facts.map((fact) => h("span", "", fact))),
        remove,
      ),
    );
    update(notes, ...notices(next.notices));

    const chosen = target.value || given.get("target");
    target.replaceChildren(new Option("Choose a column…", ""));
    for (const { name } of next.columns)
      target.append(new Option(name, name, false, name === chosen));
    const dates = next.columns.filter(({ type }) => type === "date");
    const latestBy = time.length ? time.value : given.get("time");
    time.replaceChildren(
      new Option("Random rows", ""),
      ...dates.map(
        ({ name }) => new Option(`The latest rows by ${name}`, name, false, name === latestBy),
      ),
    );
    split.hidden = !dates.length;
    search.hidden = next.columns.length <= 20;
    showColumns();
    const headings = next.columns.map(({ name, type }) =>
      type === "number" ? { number: name } : name,
    );
    preview.show(
      [...headings.slice(0, SHOWN_COLUMNS), ...(next.sparse ? ["features"] : [])],
      data.map((row) => row.slice(0, SHOWN_COLUMNS).map(cellOf)),
    );
  }

  function job() {
    const ignore = dataset.columns
      .map(({ name }) => name)
      .filter((name) => unused.has(name) && name !== target.value);
    return {
      dataset: dataset.id,
      target: target.value,
      ...(ignore.length ? { ignore } : {}),
      ...(time.value ? { validation: { time: time.value } } : {}),
    };
  }

  await show(first);
  const reread = () => readAgain(reading.read(dataset.options));
  return h(
    "div",
    "stack",
    head,
    notes,
    h(
      "div",
      "with-aside",
      trainForm(target, split, job, optimizers.data, schedules.data),
      h(
        "div",
        "stack",
        card(
          {
            title: "Columns",
            about:
              "Untick what the model should not see. It leaves out ids and free text by itself.",
            tools: h(
              "div",
              "row",
              search,
              curlButton("Set these types", () => readAgain(dataset.options)),
            ),
          },
          columns.element,
          cut,
        ),
        card(
          { title: "First rows" },
          preview.element,
          h(
            "details",
            "",
            h("summary", "", "Reading options"),
            h(
              "div",
              "stack",
              reading.element,
              action({ name: "Read again", call: reread, run: () => correct(reread) }),
            ),
          ),
        ),
      ),
    ),
  );
}
