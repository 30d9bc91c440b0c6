// A call as a command for a shell.
import { address } from "./api.js";
import { currentToken } from "./token.js";

/**
 * One word for the shell, whatever it holds. Control characters are spelled out, so that pasting
 * it cannot drive a terminal.
 * @param {string} text
 */
function quote(text) {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  const spell = (/** @type {string} */ control) =>
    Array.from(new TextEncoder().encode(control), (byte) => `\\x${byte.toString(16)}`).join("");
  const quoted = `'${text.replaceAll("'", "'\\''")}'`;
  return quoted.replace(/\p{Cc}/gu, (control) => `'$'${spell(control)}''`);
}

/** @param {Call} call */
export function curl(call) {
  const { method, json, text, file, saveAs } = call;
  const hasBody = json !== undefined || text !== undefined || file;
  return [
    `curl ${method && !hasBody ? `-X ${method} ` : ""}${quote(address(call))}`,
    currentToken() && '-H "Authorization: Bearer $TOKEN"',
    json !== undefined && `--json ${quote(JSON.stringify(json))}`,
    text !== undefined && `--data-raw ${quote(text)}`,
    file && `-F ${quote(`data=@${file.name}`)}`,
    saveAs && `--fail -o ${quote(saveAs)}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}
