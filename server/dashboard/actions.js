// Buttons that call the API. Each has a twin that shows the same call as a curl command.
import { send } from "./api.js";
import { curl } from "./curl.js";
import { byId, h, icon } from "./dom.js";

/**
 * @param {string} text
 * @param {"" | "bad"} kind
 */
export function toast(text, kind = "") {
  const message = byId("messages").appendChild(h("p", `toast ${kind}`, text));
  setTimeout(() => message.remove(), kind ? 8000 : 2500);
}

/**
 * @param {string} title
 * @param {Child} content
 * @param {HTMLButtonElement} button
 * @returns {Promise<boolean>} whether `button` closed it
 */
function dialog(title, content, button) {
  const close = h(
    "button",
    { class: "button", type: "button", onclick: () => box.close() },
    "Close",
  );
  button.addEventListener("click", () => box.close("yes"));
  const box = h(
    "dialog",
    { "aria-label": title },
    h("div", "stack", h("h2", "", title), content, h("div", "row end", close, button)),
  );
  document.body.appendChild(box).showModal();
  // After the browser's Back button it would seem to be about another page.
  const dismiss = () => box.close();
  addEventListener("hashchange", dismiss);
  return new Promise((resolve) => {
    box.addEventListener("close", () => {
      removeEventListener("hashchange", dismiss);
      box.remove();
      resolve(box.returnValue === "yes");
    });
  });
}

/**
 * @param {string} title
 * @param {string} text
 */
export function offerCopy(title, text) {
  const shown = h("pre", { tabindex: 0 }, text);
  // navigator.clipboard is absent over plain HTTP, which is how a daemon on a network is reached.
  const onclick = () => {
    getSelection()?.selectAllChildren(shown);
    if (document.execCommand("copy")) toast("Copied");
  };
  dialog(title, shown, h("button", { class: "button primary", autofocus: true, onclick }, "Copy"));
}

/**
 * @param {string} name
 * @param {() => Call | null} call
 */
export function curlButton(name, call) {
  const title = `${name} with curl`;
  const onclick = () => {
    const made = call();
    if (made) offerCopy(title, curl(made));
  };
  const attributes = { class: "button curl", type: "button", title, "aria-label": title, onclick };
  return h("button", attributes, icon("terminal"));
}

/**
 * @param {object} options
 * @param {string} options.name
 * @param {() => Call | null} options.call null if the page's inputs do not allow it yet
 * @param {(call: Call) => Promise<unknown>} [options.run] in place of sending it at once
 * @param {(answer: any) => void} [options.then]
 * @param {(error: Error) => void} [options.onError]
 * @param {import("./dom.js").Icon} [options.icon]
 * @param {boolean} [options.primary] it is also its form's answer to Enter
 * @param {string} [options.warning] to be confirmed first
 * @param {string} [options.key] shared with the button that takes its place
 */
export function action({ name, call, then, onError, primary, warning, key = name, ...options }) {
  /** @param {Event} event */
  async function onclick(event) {
    event.preventDefault();
    const made = !button.ariaBusy && call();
    if (!made) return;
    if (
      warning &&
      !(await dialog(`${name}?`, h("p", "", warning), h("button", "button danger", name)))
    )
      return;
    button.ariaBusy = "true";
    await (options.run ?? send)(made)
      .then(then, onError)
      .finally(() => (button.ariaBusy = null));
  }
  const button = h(
    "button",
    { class: "button", type: primary ? "submit" : "button", "data-key": key, onclick },
    options.icon && icon(options.icon),
    name,
  );
  return h("span", primary ? "split primary" : "split", button, curlButton(name, call));
}

/**
 * @param {string} path
 * @param {string} warning
 */
export const deleteAction = (path, warning) =>
  action({
    name: "Delete",
    icon: "trash",
    warning,
    call: () => ({ method: "DELETE", path }),
    then: () => location.replace("#/"),
  });

export function linkButton() {
  const onclick = () => offerCopy("Link to this page", location.href);
  return h(
    "button",
    { class: "button", type: "button", "data-key": "link", onclick },
    icon("link"),
    "Link",
  );
}
