// The token is kept for this tab, or on request for this browser. It never goes into a URL.
import { byId, h } from "./dom.js";

const KEY = "descentd.token";

/** @type {Promise<void> | null} */
let asking = null;

export const currentToken = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/**
 * Settles when there is another token to try.
 * @param {string | null} refused
 */
export async function askForToken(refused) {
  if (currentToken() !== refused && !asking) return;
  asking ??= showForm(refused !== null).finally(() => (asking = null));
  await asking;
}

/** @param {boolean} wasWrong */
async function showForm(wasWrong) {
  forgetToken();
  const token = h("input", { type: "password", required: true, pattern: "[ -~]+" });
  const remember = h("input", { type: "checkbox" });
  const form = h(
    "form",
    "card stack",
    h("img", { src: "dashboard/icon.svg", alt: "", width: 40, height: 40 }),
    h("h1", "", "This daemon needs its token"),
    h("p", "muted", "Run ", h("code", "", "descentd token"), " where the daemon runs to see it."),
    h("label", "field", h("span", "", "Token"), token),
    wasWrong && h("p", { class: "note bad", role: "alert" }, "That token is wrong."),
    h("label", "check", remember, "Remember it in this browser"),
    h("button", "button primary", "Sign in"),
  );
  const screen = h("main", "sign-in", form);
  byId("app").hidden = true;
  document.body.append(screen);
  token.focus();

  await new Promise((resolve) => {
    form.addEventListener("submit", (event) => resolve(event.preventDefault()));
  });
  (remember.checked ? localStorage : sessionStorage).setItem(KEY, token.value.trim());
  screen.remove();
  byId("app").hidden = false;
}
