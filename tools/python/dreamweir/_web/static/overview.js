// The table of all experiments.
import { byId, duration, element, hasChanged, settingsOf, short, stateOf } from "./common.js";

const ROWS_AT_ONCE = 100;
const COLUMNS = [
  { title: "Experiment", field: "id", show: (run) => element("a", { href: `#${encodeURIComponent(run.id)}` }, run.id) },
  { title: "State", field: "state", show: (run) => element("span", { className: run.state }, stateOf(run)) },
  { title: "Owner", field: "owner", show: (run) => run.owner || "–" },
  { title: "Seed", field: "seed", className: "number", show: (run) => `${run.seed ?? "–"}` },
  { title: "Steps", field: "env_steps", className: "number", show: (run) => run.env_steps.toLocaleString("en") },
  { title: "Eval return", field: "eval_return", className: "number", show: (run) => short(run.eval_return) },
  { title: "Time", field: "wall_seconds", className: "number", show: (run) => duration(run.wall_seconds) },
  { title: "Settings that differ", field: "own", className: "wraps", show: (run) => run.own },
];
const collator = new Intl.Collator("en", { numeric: true });

export class Overview {
  #runs = [];
  #ticked = new Set();
  #most = ROWS_AT_ONCE;
  #order = null;

  // `onChoice` is called when the experiments whose curves are wanted may have changed.
  constructor(onChoice) {
    this.onChoice = onChoice;
    byId("filter").oninput = () => this.#choose();
    byId("untick").onclick = () => this.#choose(() => this.#ticked.clear());
    byId("more").onclick = () => {
      this.#most += ROWS_AT_ONCE;
      this.show(this.#runs);
    };
  }

  // Returns the ticked experiments, or else all that pass the filter.
  chosenIds() {
    return this.#ticked.size ? [...this.#ticked] : this.#filtered().map((run) => run.id);
  }

  show(runs) {
    this.#runs = runs;
    const rows = this.#filtered();
    const uses = new Map();
    for (const setting of rows.flatMap(settingsOf)) uses.set(setting, (uses.get(setting) ?? 0) + 1);
    for (const run of rows) run.own = settingsOf(run).filter((one) => uses.get(one) < rows.length).join(", ");
    if (rows.some((run) => run.own)) for (const run of rows) run.own ||= "(defaults)";
    if (this.#order) rows.sort((a, b) => this.#compare(a, b));
    const visible = rows.slice(0, this.#most);
    byId("untick").hidden = this.#ticked.size === 0;
    byId("more").hidden = rows.length <= this.#most;
    byId("more").textContent = `Show more (${visible.length} of ${rows.length})`;

    const columns = COLUMNS.filter(({ field }) => field !== "owner" || runs.some((run) => run.owner));
    const table = byId("experiments");
    if (hasChanged("columns", [columns, this.#order, visible.map((run) => run.id)])) {
      const head = element("tr", {}, element("th"), ...columns.map((column) => this.#heading(column)));
      table.replaceChildren(head, ...visible.map((run) => this.#row(run, columns)));
    }
    // Only the cells that have changed are replaced, so that a click does not miss its target.
    visible.forEach((run, row) => {
      const [tick, ...cells] = table.rows[row + 1].cells;
      tick.firstChild.checked = this.#ticked.has(run.id);
      columns.forEach(({ show }, i) => {
        const content = show(run);
        if (cells[i].textContent !== (content.textContent ?? content)) cells[i].replaceChildren(content);
      });
    });
  }

  #choose(change) {
    change?.();
    this.show(this.#runs);
    this.onChoice();
  }

  #filtered() {
    const words = byId("filter").value.toLowerCase().split(/\s+/);
    return this.#runs.filter((run) => {
      const text = [run.id, stateOf(run), run.owner, `seed=${run.seed}`, ...settingsOf(run)].join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  #compare(a, b) {
    const { field, sign } = this.#order;
    const [first, second] = [a[field], b[field]];
    if (first === null || second === null) return (first === null) - (second === null);
    return sign * (typeof first === "number" ? first - second : collator.compare(first, second));
  }

  #heading({ title, field, className = "" }) {
    const sign = this.#order?.field === field ? this.#order.sign : 0;
    const onclick = () => {
      this.#order = { field, sign: -sign || 1 };
      this.show(this.#runs);
    };
    return element("th", { className }, element("button", { onclick }, title + ["", " ↑", " ↓"].at(sign)));
  }

  #row({ id }, columns) {
    const onchange = () => this.#choose(() => this.#ticked.delete(id) || this.#ticked.add(id));
    const tick = element("input", { type: "checkbox", ariaLabel: `Draw ${id}`, onchange });
    return element("tr", {}, element("td", {}, tick), ...columns.map(({ className = "" }) => element("td", { className })));
  }
}
