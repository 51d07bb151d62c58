// Compare: the table of all tabs' runs.
import { $, make, setChildren, setText, whenChanged } from "./dom.js";
import { figures } from "./outcome.js";
import { isRunning, runs, shownRun, state } from "./state.js";

const listed = (values) => Object.entries(values).map(([name, value]) => `${name.replaceAll("_", " ")}=${value}`);

function settingsOf({ settings: { algorithm, parameters, graph, reading, partitioner, running: { ranks, ...running }, more }, summary }) {
  return {
    Algorithm: algorithm,
    Parameters: listed(parameters).join(", "),
    Graph: graph,
    "Read as": [summary?.as_read, ...listed(reading)].filter(Boolean).join(", "),
    Partitioner: partitioner,
    Ranks: summary?.stats.ranks ?? Number(ranks ?? 4),
    Options: listed({ ...running, ...more }).join(", "),
  };
}

// Each cell is a value to sort by, and its text.
function cellsOf(job, place) {
  const plain = { Run: place + 1, State: job.edited.length ? `${job.state}, since edited` : job.state, ...settingsOf(job) };
  return { ...Object.fromEntries(Object.entries(plain).map(([heading, value]) => [heading, [value, String(value)]])), ...figures(job) };
}

// A row without a value comes last, in either direction.
function inOrder(x, y) {
  if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
  return (typeof x === "string" ? x.localeCompare(y) : x - y) * (state.sort.descending ? -1 : 1);
}

function button(action, value, text) {
  const node = make("button", { value }, text);
  node.dataset.action = action;
  return node;
}

// The rows are built only when their order changes. While a run is live, only their texts change.
export function renderHistory() {
  const rows = runs().map((job, place) => ({ job, cells: cellsOf(job, place) })), { heading: sorted, descending } = state.sort;
  $("history").hidden = !rows.length;
  if (!rows.length) return;
  const headings = Object.keys(rows[0].cells);
  rows.sort((a, b) => inOrder(a.cells[sorted][0], b.cells[sorted][0]));
  setChildren("runs", rows.map(({ job }) => job.number), () => [
    make("tr", {}, make("th", {}), ...headings.map((heading) => make("th", {}, button("sort", heading, heading)))),
    ...rows.map(({ job }) => make("tr", {},
      make("td", {}, button("show", job.number, "Show"), button("cancel", job.number, "Cancel")),
      ...headings.map((heading) => make("td", { style: `--heading: "${heading}"` })),
    )),
  ]);
  // A setting that all runs share is said once, which leaves room for the figures.
  const textsOf = (heading) => new Set(rows.map(({ cells }) => cells[heading][1]));
  const shared = Object.keys(settingsOf(rows[0].job)).filter((heading) => textsOf(heading).size === 1);
  const said = shared.map((heading) => [heading.toLowerCase(), ...textsOf(heading)]).filter(([, text]) => text);
  setText("in-common", said.length ? `In all runs: ${said.map((words) => words.join(" ")).join("; ")}.` : "");
  const [top, ...lines] = $("runs").rows;
  headings.forEach((heading, column) => {
    for (const line of [top, ...lines]) line.cells[column + 1].hidden = shared.includes(heading);
    top.cells[column + 1].ariaSort = heading === sorted ? (descending ? "descending" : "ascending") : null;
    rows.forEach(({ cells }, row) => {
      const [, text] = cells[heading];
      whenChanged(lines[row].cells[column + 1], text, (cell) => (cell.textContent = text));
    });
  });
  rows.forEach(({ job }, row) => {
    lines[row].classList.toggle("shown", job === shownRun());
    lines[row].cells[0].lastChild.hidden = !isRunning(job);
  });
}
