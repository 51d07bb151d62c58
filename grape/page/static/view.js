// Shows the state. Whatever comes from a file or a plugin is set as text, never parsed as markup.
import { drawBars, drawChart, drawGraph, short, size } from "./drawing.js";
import { framesOf, isFile, isRunning, runs, show, sortBy, state, typedParameters, typedReading, update } from "./state.js";

export const $ = (id) => document.getElementById(id);

const STATES = { running: "Running…", done: "Done", failed: "Failed", cancelled: "Cancelled" };
const SETTINGS = ["Algorithm", "Parameters", "Graph", "Partitioner", "Ranks", "Fragments", "Shuffle", "Replicas"];
const PYTHON_TOKEN = /("""[^]*?"""|#.*|"[^"\n]*"|\b(?:def|class|for|in|if|elif|else|while|return|import|from|not|and|or|yield|continue|break|lambda)\b)/;

const count = (number) => number.toLocaleString("en");
const milliseconds = (seconds) => `${(1000 * seconds).toLocaleString("en", { maximumFractionDigits: 1 })} ms`;

function make(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

// Calls `draw` only if `data` has changed. A node that is replaced loses a click, the focus and the selection.
const lastDrawn = new WeakMap();
function whenChanged(node, data, draw) {
  const key = JSON.stringify(data ?? null);
  if (lastDrawn.get(node) === key) return;
  lastDrawn.set(node, key);
  draw(node);
}

const setChildren = (id, data, build) => whenChanged($(id), data, (node) => node.replaceChildren(...build()));
const setText = (id, text) => setChildren(id, text, () => [text]);
const setList = (id, items = []) => setChildren(id, items, () => items.map((item) => make("li", {}, item)));

function setValue(control, value) {
  if (control.value !== value) control.value = value;
}

function setMessage(id, text, kind = "") {
  setText(id, text ?? "");
  Object.assign($(id), { hidden: !text, className: `message ${kind}` });
}

function setTable(id, [headings, ...rows] = []) {
  const line = (cells, tag) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  setChildren(id, [headings, rows], () => (headings ? [line(headings, "th"), ...rows.map((row) => line(row, "td"))] : []));
}

export function render() {
  renderForm();
  renderPlugin();
  renderVerdict();
  renderReading();
  renderControls();
  renderOutcome();
  renderHistory();
}

// Plug

function renderPlugin() {
  const { plugin } = state, titles = Object.keys(plugin?.code ?? {});
  const chosen = titles.includes(state.tab) ? state.tab : titles[0], code = plugin?.code[chosen] ?? "";
  setText("summary", state.isDescribing ? "Loading…" : plugin?.summary ?? "");
  setMessage("plugin-error", state.pluginError, "bad");
  setChildren("tabs", titles, () => titles.map((tab) => make("button", { role: "tab", onclick: () => update({ tab }) }, tab)));
  for (const tab of $("tabs").children) tab.ariaSelected = tab.textContent === chosen;
  const kind = (token) => ({ "#": "remark", '"': "text" })[token[0]] ?? "keyword";
  // Splitting by a pattern with a group puts the tokens at the odd places.
  setChildren("code", code, () => code.split(PYTHON_TOKEN).map((piece, i) => (i % 2 ? make("span", { className: kind(piece) }, piece) : piece)));
  setText("line-numbers", plugin?.lines[chosen].map((number) => number ?? "").join("\n") ?? "");
}

function renderVerdict() {
  const job = state.jobs.get(state.checkJob);
  $("check").hidden = isRunning(job);
  $("cancel-check").hidden = !isRunning(job);
  if (!job) setMessage("verdict", "");
  else if (isRunning(job) || state.isDescribing) setMessage("verdict", "Trying it on small graphs…");
  else if (job.state === "cancelled") setMessage("verdict", "The check was cancelled.");
  else if (state.pluginError) setMessage("verdict", "");
  else if (job.digest !== state.plugin?.digest) setMessage("verdict", "The code has changed since it was checked. Press Check again.");
  else setMessage("verdict", job.printed, job.state === "done" ? "good" : "bad");
}

// Play

function renderForm() {
  for (const id of ["algorithm", "graph", "partitioner"]) {
    const groups = Object.entries(state.catalog?.[`${id}s`] ?? {}).filter(([, names]) => names.length);
    setChildren(id, groups, () => groups.map(([label, names]) => make("optgroup", { label }, ...names.map((name) => new Option(name, name)))));
  }
  for (const id of ["algorithm", "graph", "partitioner", "ranks", "fragments", "shuffle", "replicas"]) setValue($(id), state.form[id]);
  const { partitioner } = state.form, about = state.catalog?.partitioner_summaries[partitioner];
  setText("partitioner-summary", about ? `${partitioner}: ${about}` : "");
  const formats = state.catalog?.formats ?? [];
  setChildren("format", formats, () => [new Option("as detected", ""), ...formats.map((name) => new Option(name, name))]);
  $("replicas").disabled = state.form.shuffle === "plain";
  const parameters = state.plugin?.parameters ?? [];
  setChildren("parameters", parameters, () => parameters.map(parameterField));
  for (const [id, typed] of [["parameters", typedParameters()], ["reading", typedReading()]]) {
    for (const control of $(id).querySelectorAll("input, select")) setValue(control, Object.hasOwn(typed, control.name) ? typed[control.name] : "");
  }
}

function parameterField({ name, help, choices, default: fallback }) {
  const unset = String(fallback ?? "");
  const control = choices.length
    ? make("select", { name }, new Option(`(${unset || "none"})`, ""), ...choices.map((choice) => new Option(choice, choice)))
    : make("input", { name, placeholder: unset });
  return make("label", { title: help }, name, control);
}

function renderReading() {
  const job = state.jobs.get(state.readJob), { first_rows: rows = [], columns = [] } = job?.events[0] ?? {};
  $("how-read").hidden = !isFile(state.form.graph);
  setMessage("first-rows", rows.join("\n"));
  setChildren("column-names", columns, () => columns.map((name) => new Option(name, name)));
  setText("read-state", !job || isRunning(job) ? "Reading…" : job.summary?.headline ?? "");
  setMessage("read-problem", job?.state === "failed" ? job.printed : "", "bad");
  setList("read-warnings", job?.summary?.warnings);
  setList("read-notes", job?.summary?.notes);
}

function renderControls() {
  const live = runs().find(isRunning), shown = state.jobs.get(state.shownJob);
  $("run").disabled = Boolean(live || state.isStarting || state.uploading || !state.catalog);
  $("cancel").disabled = !live;
  let status = STATES[(live ?? shown)?.state] ?? "";
  if (live && !live.events.length) status = "Starting ranks, loading and compiling…";
  if (state.uploading) status = `Uploading ${state.uploading}…`;
  if (state.isOffline) status = "The server does not answer. Trying again…";
  setText("state", status);
  setText("elapsed", live ? `${Math.floor(live.seconds)} s` : "");
  if (state.problem) setMessage("problem", state.problem, "bad");
  else setMessage("problem", shown?.state === "cancelled" ? "" : shown?.printed, shown?.state === "failed" ? "bad" : "");
}

// Watch

// Each figure of a run is a value to sort by, and its text.
function figures({ events, summary }) {
  const stats = summary?.stats, last = events.at(-1) ?? { superstep: 0, bytes: 0 };
  const figure = (value, format) => (value === undefined ? [Infinity, "–"] : [value, format(value)]);
  return {
    Supersteps: figure(stats?.supersteps ?? last.superstep, count),
    "Bytes sent": figure(stats?.bytes_sent ?? last.bytes, size),
    "Bytes delivered": figure(stats?.bytes_delivered, size),
    Partitioning: figure(stats?.seconds.partition, milliseconds),
    Evaluation: figure(stats?.seconds.evaluate, milliseconds),
    "Largest rank": figure(stats && stats.peak_rss_mb * 2 ** 20, size),
  };
}

function renderOutcome() {
  const job = state.jobs.get(state.shownJob);
  $("outcome").hidden = !job || (job.state === "failed" && !job.events.length);
  if (!job) return;
  const { summary, events } = job, stats = summary?.stats;
  const shown = Object.entries(figures(job)).map(([name, [, text]]) => [name, text]);
  if (stats) shown.push(["Vertices / edges", `${count(stats.vertices)} / ${count(stats.edges)}`]);
  setChildren("figures", shown, () => shown.map(([name, text]) => make("div", {}, make("dt", {}, name), make("dd", {}, text))));
  whenChanged($("chart"), [job.number, events.length], (svg) => drawChart(svg, events));
  setList("warnings", summary?.warnings);
  setList("notes", summary?.notes);
  setMessage("value", summary?.value);
  setTable("result", summary?.rows);
  setText("more-rows", summary?.has_more_rows ? `These are the first ${count(summary.rows.length - 1)} rows. The download has them all.` : "");
  Object.assign($("download"), { hidden: !summary, href: `jobs/${job.number}/result.csv` });
  setText("command", job.command ?? "");
  renderPicture(job);
  renderOverview(job);
}

let paint = null; // colours the graph that is now drawn

function renderPicture(job) {
  const drawing = job.summary?.drawing;
  $("picture").hidden = !drawing;
  if (!drawing) return;
  const frames = framesOf(job), frame = state.frame ?? frames.length - 1;
  whenChanged($("drawing"), job.number, (svg) => (paint = drawGraph(svg, drawing, frames)));
  Object.assign($("step"), { max: frames.length, value: frame + 1, disabled: frames.length < 2 });
  setText("step-name", frames[frame]?.name ?? "");
  whenChanged($("legend"), [job.number, frame, state.colourBy], (legend) => {
    const entries = paint(state.colourBy, frame).flatMap(([colour, name]) => [make("i", { style: `background: ${colour}` }), make("span", {}, name)]);
    legend.replaceChildren(...entries, "· a dashed edge is cut; a ring marks a change");
  });
}

// For a graph that is too large to draw.
function renderOverview({ number, summary }) {
  const { drawing, fragments = [], sent_by_rank: sent = [], histogram } = summary ?? {};
  $("overview").hidden = Boolean(drawing) || !fragments.length;
  $("distribution").hidden = !histogram;
  whenChanged($("overview"), [number, fragments.length], () => {
    setTable("fragment-sizes", [["Fragment", "Inner vertices", "Arcs", "Outer vertices"], ...fragments.map((row) => row.map(count))]);
    drawBars($("traffic"), sent.map((value, rank) => ({ value, name: `rank ${rank}` })), size, ["rank 0", `rank ${sent.length - 1}`]);
    if (!histogram) return;
    const { column, bounds, counts, not_finite: left } = histogram;
    setText("distribution-name", `Vertices by ${column}${left ? ` (${count(left)} more are not finite)` : ""}`);
    const bars = counts.map((value, i) => ({ value, name: `${short(bounds[i])} to ${short(bounds[i + 1])}` }));
    drawBars($("histogram"), bars, count, [short(bounds[0]), short(bounds.at(-1))]);
  });
}

// Compare

function historyCells(job, place) {
  const { algorithm, parameters = {}, graph, partitioner, ranks, fragments, shuffle, replicas } = job.settings;
  const plain = {
    Run: place + 1,
    Algorithm: algorithm,
    Parameters: Object.entries(parameters).map(([name, value]) => `${name}=${value}`).join(" "),
    Graph: graph,
    Partitioner: partitioner,
    Ranks: ranks,
    Fragments: job.summary?.stats.fragments ?? (fragments || ranks),
    Shuffle: shuffle,
    Replicas: shuffle === "plain" ? 1 : replicas,
  };
  const cells = Object.fromEntries(Object.entries(plain).map(([heading, value]) => [heading, [value, String(value ?? "")]]));
  return { ...cells, ...figures(job), State: [job.state, job.state] };
}

// The rows are built only when their order changes. While a run is live, only their texts change.
function renderHistory() {
  const rows = runs().map((job, place) => ({ number: job.number, cells: historyCells(job, place) }));
  $("history").hidden = !rows.length;
  if (!rows.length) return;
  const headings = Object.keys(rows[0].cells), { heading: sorted, descending } = state.sort;
  rows.sort((a, b) => {
    const [[x], [y]] = descending ? [b.cells[sorted], a.cells[sorted]] : [a.cells[sorted], b.cells[sorted]];
    return typeof x === "string" ? x.localeCompare(y) : x - y || 0;
  });
  setChildren("runs", rows.map((row) => row.number), () => [
    make("tr", {}, make("th", {}), ...headings.map((heading) => make("th", {}, make("button", { onclick: () => sortBy(heading) }, heading)))),
    ...rows.map(({ number }) => make("tr", {}, make("td", {}, make("button", { onclick: () => show(number) }, "Show")), ...headings.map(() => make("td", {})))),
  ]);
  // A setting that all runs share is said once, which leaves room for the figures.
  const textsOf = (heading) => new Set(rows.map(({ cells }) => cells[heading][1]));
  const shared = headings.filter((heading) => rows.length > 1 && SETTINGS.includes(heading) && textsOf(heading).size === 1);
  const said = shared.map((heading) => [heading.toLowerCase(), ...textsOf(heading)]).filter(([, text]) => text);
  setText("in-common", said.length ? `All runs have ${said.map((words) => words.join(" ")).join(", ")}.` : "");
  const [top, ...lines] = $("runs").rows;
  headings.forEach((heading, column) => {
    for (const line of [top, ...lines]) line.cells[column + 1].hidden = shared.includes(heading);
    top.cells[column + 1].ariaSort = heading === sorted ? (descending ? "descending" : "ascending") : null;
    rows.forEach(({ cells }, row) => {
      const [, text] = cells[heading];
      whenChanged(lines[row].cells[column + 1], text, (cell) => (cell.textContent = text));
    });
  });
  rows.forEach(({ number }, row) => lines[row].classList.toggle("shown", number === state.shownJob));
}
