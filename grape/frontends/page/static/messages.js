// The engine's messages name flags. Here each becomes a link to its control, or is said to have none.
import { $, make, setChildren } from "./dom.js";
import { fields, state } from "./state.js";

function reveal(section, name) {
  const control = $(section).querySelector(`[name="${CSS.escape(name)}"]`);
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

function named(flag) {
  if (flag === "--partitioner") return make("a", { onclick: () => $("partitioner").focus() }, "partitioner");
  for (const section of ["parameters", "running", "more", "reading"]) {
    const field = fields(section).find(({ flags }) => flag in flags);
    if (field) return make("a", { onclick: () => reveal(section, field.name) }, field.flags[flag]);
  }
  return state.catalog.flags.includes(flag) ? `${flag} (on the command line)` : flag;
}

// An indented line is code or a command, and stays as it is. Splitting by a group puts the flags at the odd places.
export const withControls = (text) => text.split(/^/m).flatMap((line) => (
  line.startsWith(" ") ? line : line.split(/((?<![\w-])--[a-z][a-z-]*)/).map((piece, i) => (i % 2 ? named(piece) : piece))
));

export function setMessage(id, text, kind = "") {
  setChildren(id, [text, fields("parameters")], () => withControls(text ?? ""));
  Object.assign($(id), { hidden: !text, className: `message ${kind}` });
}

export const setNotes = (id, notes = []) => setChildren(id, [notes, fields("parameters")], () => notes.map((note) => make("li", {}, ...withControls(note))));
