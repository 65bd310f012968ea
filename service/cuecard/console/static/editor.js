// The editor's text box. A copy of the text lies behind it, and carries the line numbers and the marks.

const editor = document.getElementById("editor");
const box = () => document.getElementById("text");
const TAG = /(\{\{.*?\}\}|\{%.*?%\}|^--- (?:user|assistant).*---$)/;
const MOST_MARKED = 2000; // characters in a line; an embedded image is one long line
let message = ""; // what was typed under "What changed", kept while the text is edited further

function drawLines() {
  const wrong = new Set([...editor.querySelectorAll("[data-line]")].map((button) => Number(button.dataset.line)));
  const lines = document.createDocumentFragment();
  box().value.split("\n").forEach((text, index) => {
    const line = lines.appendChild(document.createElement("div"));
    line.classList.toggle("wrong", wrong.has(index + 1));
    (text.length > MOST_MARKED ? [text] : text.split(TAG)).forEach((piece, place) => {
      line.append(place % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece);
    });
  });
  editor.querySelector(".mirror").replaceChildren(lines);
}

// By way of upper case, ß becomes ss.
const nameFrom = (title) =>
  title.normalize("NFKD").toUpperCase().toLowerCase().replace(/[\p{M}'’]/gu, "").replace(/[^a-z0-9]+/g, "-").slice(0, 60).replace(/^-|-$/g, "");

editor.addEventListener("input", ({ target }) => {
  if (target.name === "message") message = target.value;
  if (target.closest(".outcome") || target.matches("[name=person], [data-narrow]")) return;
  if (!target.closest(".preview")) unsaved.add(editor);
  const name = editor.querySelector("[name=name][required]");
  if (target === name) name.dataset.chosen = "";
  if (name && target.name === "title" && !("chosen" in name.dataset)) name.value = nameFrom(target.value);
  if (target === box()) drawLines();
  editor.dispatchEvent(new Event("edited"));
});

on("click", "[data-insert]", (button) => {
  box().focus();
  // Unlike setting the value, this can be undone.
  document.execCommand("insertText", false, button.dataset.insert);
});

on("input", "[data-narrow]", (input) => {
  const wanted = input.value.trim().toLowerCase();
  for (const chip of input.nextElementSibling.children) chip.hidden = !chip.textContent.includes(wanted);
});
on("keydown", "[data-narrow], [name=folder], [name='open.path']", (_, event) => event.key === "Enter" && event.preventDefault());

// Having seen a colleague's text holds for the rest of the visit, however much more is typed.
on("click", "button[name=seen]", ({ name, value }) => {
  document.getElementById("saving").before(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
});

// A skill's file that was opened or dropped takes the place of the row with its path, if there is one.
function placeFiles() {
  const list = document.getElementById("files");
  for (const row of [...document.getElementById("arrived").children]) {
    const pathOf = (entry) => entry.querySelector("[name='open.path']")?.value ?? entry.dataset.path;
    const old = [...list.querySelectorAll(".entry")].find((entry) => pathOf(entry) === row.dataset.path);
    old ? old.replaceWith(row) : list.querySelector("template").before(row);
    row.scrollIntoView({ block: "center" });
    row.querySelector("textarea")?.focus();
  }
  editor.querySelector("[type=file]").value = "";
}

on("click", "[data-ask]", (button) => {
  editor.querySelector("[data-add]").click();
  const name = document.activeElement;
  name.value = button.dataset.ask;
  name.closest(".entry").querySelector("textarea").focus();
  button.remove();
  edited(name);
});

on("click", "[data-line]", (button) => {
  const lines = box().value.split("\n").slice(0, Number(button.dataset.line));
  const end = lines.join("\n").length;
  box().focus();
  box().setSelectionRange(end - lines.at(-1).length, end);
  editor.querySelector(".mirror").children[lines.length - 1].scrollIntoView({ block: "nearest" });
});

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  drawLines();
  if (ctx.request.action === "/editor/view") editor.dispatchEvent(new Event("edited"));
  if (/skill\/(open|files)$/.test(ctx.request.action)) placeFiles();
  const field = ctx.request.action.endsWith("/save") && editor.querySelector("[name=message]");
  if (field) {
    field.value = message;
    field.focus({ preventScroll: true });
  }
});

drawLines();
