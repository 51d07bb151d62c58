// Plug and Play: the plugin's code and verdict, the settings, and the bar with Run.
import { $, make, setChildren, setText, setValue, whenChanged } from "./dom.js";
import { setMessage, setNotes, withControls } from "./messages.js";
import { choicesOf, differences, entered, fields, isBusy, isFile, isRunning, latest, shownRun, state, update } from "./state.js";

const STATES = { running: "Running…", done: "Done", failed: "Failed", cancelled: "Cancelled" };
const PYTHON_TOKEN = /("""[^]*?"""|#.*|"[^"\n]*"|\b(?:def|class|for|in|if|elif|else|while|return|import|from|not|and|or|yield|continue|break|lambda)\b)/;

export function renderForm() {
  renderSettings();
  renderPlugin();
  renderVerdict();
  renderReading();
  renderBar();
}

// A file that cannot be loaded is shown whole, as it is.
function renderPlugin() {
  const job = latest("describe"), text = job?.events[0]?.text;
  const { summary, code: tabs, lines } = job?.summary ?? { code: text ? { "Whole file": text.trimEnd() } : {} };
  const titles = Object.keys(tabs), chosen = titles.includes(state.tab) ? state.tab : titles[0], code = tabs[chosen] ?? "";
  let about = job?.state === "cancelled" ? "Loading was cancelled." : summary ?? "";
  if (job?.edited.length) about = `${job.edited.join(", ")} changed. Press Reload to see the code as it is.`;
  setText("summary", isBusy("describe") && (!job || isRunning(job)) ? "Loading…" : about);
  setMessage("plugin-error", job?.state === "failed" ? job.printed : "", "bad");
  setChildren("tabs", titles, () => titles.map((tab) => make("button", { role: "tab", onclick: () => update({ tab }) }, tab)));
  for (const tab of $("tabs").children) tab.ariaSelected = tab.textContent === chosen;
  const kind = (token) => ({ "#": "remark", '"': "text" })[token[0]] ?? "keyword";
  // Splitting by a pattern with a group puts the tokens at the odd places.
  setChildren("code", code, () => code.split(PYTHON_TOKEN).map((piece, i) => (i % 2 ? make("span", { className: kind(piece) }, piece) : piece)));
  setText("line-numbers", (lines?.[chosen] ?? (code ? code.split("\n").map((_, i) => i + 1) : [])).join("\n"));
}

function renderVerdict() {
  const job = latest("check"), changed = job ? differences(job).join(", ") : "";
  $("check").disabled = isBusy("check");
  $("cancel-check").disabled = ![job, latest("describe")].some(isRunning);
  if (isBusy("check")) setMessage("verdict", "Trying it on small graphs…");
  else if (!job) setMessage("verdict", "");
  else if (job.state === "cancelled") setMessage("verdict", "The check was cancelled.");
  else if (changed) setMessage("verdict", `It has changed since it was checked: ${changed}. Press Check again.`);
  else if (job.summary) setMessage("verdict", job.summary.text, job.summary.is_verified ? "good" : "");
  else setMessage("verdict", job.printed, "bad");
}

// What is chosen stays so, even if its file is broken or gone.
function renderSettings() {
  for (const id of ["algorithm", "graph", "partitioner"]) {
    const chosen = state.form[id], groups = Object.entries(state.catalog?.[`${id}s`] ?? {}).filter(([, names]) => names.length);
    if (!groups.some(([, names]) => names.includes(chosen))) groups.unshift(["Chosen", [chosen]]);
    setChildren(id, groups, () => groups.map(([label, names]) => make("optgroup", { label }, ...names.map((name) => new Option(name, name)))));
    setValue($(id), chosen);
  }
  setText("partitioner-summary", state.catalog?.partitioner_summaries[state.form.partitioner] ?? "");
  for (const section of ["parameters", "running", "more", "reading"]) {
    const values = new Map(Object.entries(entered(section)));
    setChildren(section, [fields(section), fields(section).map(choicesOf)], () => fields(section).map(control));
    for (const input of $(section).querySelectorAll("input, select")) setValue(input, values.get(input.name) ?? "");
  }
}

function control(field) {
  const { name, label, help } = field, unset = String(field.default ?? "");
  const input = field.is_file || field.choices.length
    ? make("select", { name }, new Option(`(${unset || "default"})`, ""), ...choicesOf(field).map((choice) => new Option(choice, choice)))
    : make("input", { name, placeholder: unset });
  if (/^(source|target|weight)_column$/.test(name)) input.setAttribute("list", "column-names");
  return make("label", {}, label, input, make("small", {}, ...withControls(help)));
}

function renderReading() {
  const job = isFile(state.form.graph) ? latest("read") : undefined, isCurrent = job && !differences(job).length;
  const { first_rows: rows = [], columns = [] } = job?.events[0] ?? {}, summary = isCurrent ? job.summary : null;
  whenChanged($("how-read"), [state.form.graph, Boolean(state.catalog)], (details) => (details.open = isFile(state.form.graph)));
  setText("first-rows", rows.join("\n"));
  setChildren("column-names", columns, () => columns.map((name) => new Option(name, name)));
  setText("read-state", isBusy("read") && isFile(state.form.graph) ? "Reading…" : summary?.headline ?? "");
  setMessage("read-problem", isCurrent && job.state === "failed" ? job.printed : "", "bad");
  setNotes("read-notes", summary?.notes);
}

function renderBar() {
  const own = latest("run"), job = isRunning(own) ? own : shownRun(), isOutdated = job && differences(job).length > 0;
  $("run").disabled = Boolean(isBusy("run") || state.uploading || !state.catalog);
  $("cancel").disabled = !isRunning(own) && !(isBusy("run") && isRunning(latest("describe")));
  let status = isOutdated && !isRunning(job) ? "Not run with these settings" : STATES[job?.state] ?? "";
  if (state.starting.has("run") || (isRunning(job) && !job.events.length)) status = "Starting ranks, loading and compiling…";
  if (state.uploading) status = `Uploading ${state.uploading}…`;
  if (state.isOffline) status = "The server does not answer. Trying again…";
  setText("state", status);
  setText("elapsed", isRunning(job) ? `${Math.floor(job.seconds)} s` : "");
  setMessage("problem", state.problem, "bad");
}
