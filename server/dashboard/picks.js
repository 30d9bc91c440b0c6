// The jobs that are ticked for an overlay, wherever on the page their boxes are.
import { byId, h, update } from "./dom.js";
import { count } from "./format.js";

/** @type {Set<string>} */
const picked = new Set();
const tray = byId("app").appendChild(h("div", { class: "tray", hidden: true }));

function show() {
  for (const box of document.querySelectorAll("input[name=pick]"))
    if (box instanceof HTMLInputElement) box.checked = picked.has(box.value);
  tray.hidden = !picked.size;
  const href = `#/compare/${[...picked].join(",")}`;
  update(
    tray,
    h(
      "a",
      { class: "button primary", href, onclick: clear },
      `Overlay ${count(picked.size, "job")}`,
    ),
    h("button", { class: "button", onclick: clear }, "Clear"),
  );
}

function clear() {
  picked.clear();
  // After the click, as a link that has left the page leads nowhere.
  setTimeout(show);
}

/**
 * @param {string} job
 * @param {string} name
 */
export function pickBox(job, name) {
  const onchange = () => {
    if (!picked.delete(job)) picked.add(job);
    show();
  };
  const text = `Overlay ${name}`;
  const box = h("input", {
    type: "checkbox",
    name: "pick",
    value: job,
    title: text,
    "aria-label": text,
    "data-key": `pick ${job}`,
    onchange,
  });
  box.checked = picked.has(job);
  return box;
}
