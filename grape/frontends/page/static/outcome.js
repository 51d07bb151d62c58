// Watch: one run's figures, picture and result.
import { $, count, make, setChildren, setTable, setText, setValue, whenChanged } from "./dom.js";
import { drawBars, drawChart, drawGraph, short, size } from "./drawing.js";
import { setMessage, setNotes } from "./messages.js";
import { differences, framesOf, runs, shownRun, state } from "./state.js";

const time = (seconds) => (seconds < 1 ? `${short(1000 * seconds)} ms` : `${short(seconds)} s`);

// Each figure of a run is a value to sort by, and its text. A run that has failed has no value.
export function figures({ state: outcome, events, summary }) {
  const stats = summary?.stats, live = outcome === "running" ? events.at(-1) : undefined;
  const figure = (value, format) => [stats && value, value === undefined ? "–" : format(value)];
  return {
    "Total time": figure(stats && stats.seconds.total - stats.seconds.compile, time), // only a first run compiles
    Partitioning: figure(stats?.seconds.partition, time),
    Evaluation: figure(stats?.seconds.evaluate, time),
    Supersteps: figure(stats?.supersteps ?? live?.superstep, count),
    "Bytes sent": figure(stats?.bytes_sent ?? live?.bytes, size),
    "Bytes delivered": figure(stats?.bytes_delivered, size),
    "Largest rank": figure(stats && stats.peak_rss_mb * 2 ** 20, size),
  };
}

export function renderOutcome() {
  const job = shownRun();
  $("outcome").hidden = !job;
  if (!job) return;
  const { summary, events, settings } = job, changed = differences(job).join(", ");
  setText("whose", `Run ${runs().indexOf(job) + 1}: ${settings.algorithm} on ${settings.graph}`);
  setMessage("outdated", changed && `This is not the result of the settings above. Changed since it was run: ${changed}.`, "warnings");
  setMessage("printed", job.state === "cancelled" ? "The run was cancelled." : job.printed, job.state === "failed" ? "bad" : "");
  $("watched").hidden = !summary && !events.length;
  const shown = Object.entries(figures(job)).map(([name, [, text]]) => [name, text]);
  if (summary) shown.push(["Vertices / edges", `${count(summary.stats.vertices)} / ${count(summary.stats.edges)}`]);
  setChildren("figures", shown, () => shown.map(([name, text]) => make("div", {}, make("dt", {}, name), make("dd", {}, text))));
  $("by-superstep").hidden = !events.length;
  whenChanged($("chart"), [job.number, events.length], (svg) => drawChart(svg, events));
  setNotes("notes", summary?.notes);
  setTable("value", summary?.value, false);
  setTable("result", summary?.rows);
  setText("more-rows", summary?.has_more_rows ? "These are the first 100 rows. The download has them all." : "");
  Object.assign($("download"), { hidden: !summary, href: `jobs/${job.number}/result.csv` });
  setText("command", job.command);
  renderPicture(job);
  renderOverview(job);
}

function renderPicture(job) {
  const drawing = job.summary?.drawing;
  $("picture").hidden = !drawing;
  if (!drawing) return;
  const { frames, result } = framesOf(job), frame = state.frame ?? result, names = drawing.views.map((view) => view.name);
  const isByFragment = state.view < 0 || !names.length;
  setChildren("view", names, () => [...names.map((name, i) => new Option(`By ${name}`, i)), new Option("By fragment", -1)]);
  setValue($("view"), String(isByFragment ? -1 : state.view));
  Object.assign($("step"), { max: frames.length, value: frame + 1, disabled: frames.length < 2 });
  $("animate").disabled = frames.length < 2;
  setText("step-name", frames[frame].name);
  whenChanged($("legend"), [job.number, frame, state.view], (legend) => {
    const { title, entries } = drawGraph($("drawing"), drawing, frames[frame], frames[frame - 1], isByFragment);
    const swatches = entries.map(([colour, name]) => make("span", {}, make("i", { style: `background: ${colour}` }), name));
    legend.replaceChildren(make("b", {}, title), ...swatches);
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
    setText("distribution-name", `Rows by ${column}${left ? ` (${count(left)} more are not finite)` : ""}`);
    const bars = counts.map((value, i) => ({ value, name: `${short(bounds[i])} to ${short(bounds[i + 1])}` }));
    drawBars($("histogram"), bars, count, [short(bounds[0]), short(bounds.at(-1))]);
  });
}
