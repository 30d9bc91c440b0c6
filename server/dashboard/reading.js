// The options that override how a file is read, and sending a file with them.
import { h } from "./dom.js";
import { field, note, select } from "./widgets.js";

/**
 * Each text has the option's name in it, which is what a refusal speaks of.
 * @type {Record<string, {text: string, choices?: [string, string][], unset?: string}>}
 */
const OPTIONS = {
  delimiter: {
    text: "Delimiter",
    choices: [
      [",", "comma"],
      [";", "semicolon"],
      ["\t", "tab"],
      ["|", "pipe"],
      [" ", "space"],
    ],
  },
  decimal: {
    text: "Decimal mark",
    choices: [
      ["dot", "1.5"],
      ["comma", "1,5"],
    ],
  },
  header: {
    text: "Has a header",
    choices: [
      ["true", "yes"],
      ["false", "no"],
    ],
  },
  date_order: {
    text: "Date order",
    choices: [
      ["dmy", "day first"],
      ["mdy", "month first"],
      ["ymd", "year first"],
    ],
  },
  pad: { text: "Pad short rows", choices: [["true", "yes"]], unset: "no" },
  skip: { text: "Lines to skip" },
  encoding: { text: "Encoding", unset: "utf-8" },
};

/** @param {Record<string, string>} given a dataset's `options` */
export function readingFields(given) {
  const controls = Object.entries(OPTIONS).map(([name, { choices, unset = "detect" }]) => {
    const value = given[name] ?? "";
    if (!choices) return h("input", { name, value, placeholder: unset });
    const isListed = !value || choices.some(([each]) => each === value);
    return select([["", unset], ...choices, ...(isListed ? [] : [value])], value, { name });
  });
  return {
    element: h("div", "fields", ...controls.map((each) => field(OPTIONS[each.name].text, each))),
    /** @param {Record<string, string>} others to keep, such as types */
    read(others = {}) {
      const all = {
        ...others,
        ...Object.fromEntries(controls.map(({ name, value }) => [name, value])),
      };
      return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    },
  };
}

/**
 * Sends a file with the options that the visitor has set. A refusal unfolds them for another try.
 * @param {(file: File, options: Record<string, string>) => Promise<void>} deliver
 * @param {string} title
 */
export function fileSender(deliver, title) {
  const reading = readingFields({});
  const options = h("details", "", h("summary", "", title), reading.element);
  const outcome = h("div", "notes");
  const retry = h("div", "row");
  const element = h("div", "stack", outcome, options, retry);

  /** @param {File} file */
  async function submit(file) {
    const text = `Reading ${file.name}…`;
    outcome.replaceChildren(h("p", "muted clip", text), h("progress", { "aria-label": text }));
    retry.replaceChildren();
    try {
      await deliver(file, reading.read());
      outcome.replaceChildren();
    } catch (error) {
      if (!element.isConnected) throw error;
      outcome.replaceChildren(note(`${file.name}: ${/** @type {Error} */ (error).message}`, "bad"));
      retry.replaceChildren(
        h("button", { class: "button", onclick: () => submit(file) }, "Try again"),
      );
      options.open = true;
    }
  }

  const chooser = element.appendChild(h("input", { type: "file", hidden: true }));
  chooser.addEventListener("change", () => {
    if (chooser.files?.[0]) submit(chooser.files[0]);
    chooser.value = "";
  });
  return { element, submit, choose: () => chooser.click(), options: reading.read };
}
