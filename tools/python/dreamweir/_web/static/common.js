// What all parts of the page use. Users' text enters the page only as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Returns whether `part` shows something other than `content`. What has not changed is not drawn
// again, so that a selection, a zoom or an open menu survives.
const shown = new Map();
export function hasChanged(part, content) {
  const text = JSON.stringify(content);
  const before = shown.get(part);
  shown.set(part, text);
  return before !== text;
}

export function setOptions(select, values) {
  if (!hasChanged(select.id, values)) return;
  const chosen = select.value;
  select.replaceChildren(...values.map((value) => element("option", { value }, value)));
  if (values.includes(chosen)) select.value = chosen;
}

export async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // An address with a password in it is no base for a request.
  const response = await fetch(new URL(path, location.origin + location.pathname), body && post);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const json = async (path, body) => (await call(path, body)).json();

export function short(number) {
  if (number === null || number === undefined) return "–";
  return Math.abs(number) >= 1000 ? Math.round(number).toLocaleString("en") : `${+number.toPrecision(3)}`;
}

export function duration(seconds) {
  const whole = Math.round(seconds);
  const two = (number) => `${Math.floor(number)}`.padStart(2, "0");
  if (whole < 60) return `${whole}s`;
  return whole < 3600 ? `${Math.floor(whole / 60)}m${two(whole % 60)}s` : `${Math.floor(whole / 3600)}h${two((whole / 60) % 60)}m`;
}

export function stateOf(run) {
  if (run.queue_position) return `queued (${run.queue_position})`;
  return run.state === "running" && run.progress !== null ? `running ${Math.floor(100 * run.progress)}%` : run.state;
}

export const settingsOf = (run) => Object.entries(run.settings).map(([key, value]) => `${key}=${value}`);
