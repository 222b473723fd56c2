// Draws the curves over seeds, and a world model's predictions. Plotly reads markup in its labels,
// so it is given numbers only, and the legends are the page's own.
import { byId, element, hasChanged, json, setOptions, short } from "./common.js";

const COLOURS = ["#2f7ed8", "#f28e2b", "#2ca05a", "#e15759", "#9467bd", "#17a8b8", "#d864a8", "#9c755f", "#a8a81f", "#7f8894"];
const FIRST_METRICS = ["eval_return", "train_return"];
const DIMENSIONS_AT_ONCE = 12;

function draw(target, traces, revision) {
  const style = getComputedStyle(document.body);
  const axis = { gridcolor: style.getPropertyValue("--line"), zeroline: false, automargin: true };
  const layout = {
    margin: { l: 10, r: 10, t: 8, b: 10 },
    font: { color: style.getPropertyValue("--faint"), family: "system-ui, sans-serif" },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    hovermode: "x",
    uirevision: revision,
    xaxis: { ...axis },
    yaxis: { ...axis },
  };
  return Plotly.react(target, traces, layout, { displayModeBar: false, responsive: true });
}

const legendItem = (colour, text) => element("li", {}, element("span", { className: "swatch", style: `background: ${colour}` }), text);

function tracesOf(group, index) {
  if (!group.runs) return [];
  const color = COLOURS[index];
  const edge = { x: group.x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const band = [{ ...edge, y: group.low }, { ...edge, y: group.high, fill: "tonexty", fillcolor: `${color}2e` }];
  const mean = {
    x: group.x,
    y: group.mean,
    customdata: group.count,
    mode: group.x.length > 2 ? "lines" : "lines+markers",
    line: { color, width: 2 },
    hovertemplate: "%{y:.4~g} (n=%{customdata})<extra></extra>",
  };
  return group.runs > 1 ? [...band, mean] : [mean];
}

export async function showCurves(ids) {
  const x = byId("axis").value;
  const metrics = FIRST_METRICS.map((usual, i) => byId(`metric-${i}`).value || usual);
  const results = await Promise.all(metrics.map((metric) => json("api/curves", { ids, metric, x })));
  results.forEach((result, i) => {
    const select = byId(`metric-${i}`);
    if (select.value && select.value !== metrics[i]) return; // Another was chosen meanwhile.
    setOptions(select, [...new Set([metrics[i], ...result.metrics])].sort());
    select.value = metrics[i];
    if (hasChanged(`chart-${i}`, result.groups))
      draw(byId(`chart-${i}`), result.groups.flatMap(tracesOf), JSON.stringify([metrics[i], x, location.hash]));
  });
  const { groups, hidden } = results[0];
  const labels = groups.map((group, i) => `${group.label} (n=${Math.max(...results.map((one) => one.groups[i]?.runs ?? 0))})`);
  byId("legend").hidden = ids.length < 2;
  if (hasChanged("legend", labels)) byId("legend").replaceChildren(...labels.map((label, i) => legendItem(COLOURS[i], label)));
  byId("curves-note").textContent =
    (ids.length > 1 ? "Lines are means over seeds, and bands their range. Failed runs are left out." : "") +
    (hidden ? ` ${hidden} more groups are not drawn; filter or tick experiments to choose.` : "");
}

export function showPredictions(all) {
  byId("model-section").hidden = all.length === 0;
  const name = (one) => `${one.observation}[${one.index}]`;
  const pages = [];
  for (let first = 0; first < all.length; first += DIMENSIONS_AT_ONCE) pages.push(all.slice(first, first + DIMENSIONS_AT_ONCE));
  const select = byId("dimensions");
  setOptions(select, pages.map((page) => `${name(page[0])} to ${name(page.at(-1))}`));
  select.hidden = pages.length < 2;
  const page = pages[select.selectedIndex] ?? [];
  if (!hasChanged("predictions", page)) return;

  const kinds = [["real", "real", COLOURS[9]], ["reconstruction", "reconstructed", COLOURS[0]], ["open_loop", "predicted from the actions alone", COLOURS[1]]];
  byId("model-legend").replaceChildren(...kinds.map(([, text, colour]) => legendItem(colour, text)));
  for (const chart of byId("predictions").querySelectorAll(".chart")) Plotly.purge(chart);
  const figures = page.map((one) => {
    const errors = `error ${short(one.reconstruction_error)}, in open loop ${short(one.open_loop_error)}`;
    return element("figure", {}, element("figcaption", {}, element("b", {}, name(one)), ` with deviation ${short(one.deviation)}`, element("br"), errors), element("div", { className: "chart" }));
  });
  byId("predictions").replaceChildren(...figures);
  page.forEach((one, i) => {
    const traces = kinds.map(([field, , color]) => ({
      y: one[field],
      x0: field === "open_loop" ? one.open_loop_start : 0,
      mode: "lines",
      line: { color, width: field === "real" ? 3 : 1.5 },
      hoverinfo: "x+y",
    }));
    draw(figures[i].lastChild, traces, "");
  });
}
