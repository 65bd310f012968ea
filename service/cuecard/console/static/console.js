// What every page shares. Pages are drawn by the server; htmx sends the forms.

const on = (type, selector, act) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) act(element, event);
  });

const edited = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

on("click", "[data-copy]", async (button) => {
  const label = button.querySelector("span");
  button.dataset.label ??= label.textContent;
  try {
    await navigator.clipboard.writeText(button.dataset.copy);
    label.textContent = "Copied";
  } catch {
    label.textContent = "Select it to copy"; // browsers allow the clipboard only over HTTPS
  }
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
});

on("click", "[data-add]", (button) => {
  const template = button.previousElementSibling;
  const entry = template.content.firstElementChild.cloneNode(true);
  template.before(entry);
  entry.querySelector("input:not([type=hidden]), textarea").focus();
});

on("click", "[data-remove]", (button) => {
  const list = button.closest(".repeating");
  button.closest(".entry").remove();
  list.querySelector("[data-add]").focus();
  edited(list);
});

// Enter in such a field presses the button beside it, and not the form's first.
on("keydown", "[data-enter]", (input, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  input.closest(".entry, .decision").querySelector("button").click();
});

on("keydown", "body", (_, event) => {
  const search = document.querySelector("[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

const previewsFiles = (form) => form.matches("[enctype]:has(.outcome input:not([type=hidden]))");

// A preview or a refusal is about the form as it was, so it goes when the form changes.
on("input", "form", (form, event) => {
  if (event.target.closest(".outcome, .preview")) return;
  if (event.target.closest(".audience") && previewsFiles(form)) return;
  for (const outcome of form.querySelectorAll(".outcome:not(:has([data-keep]))")) outcome.replaceChildren();
});

// A preview of dropped files has fields of its own, so it is redrawn for a new audience, with what they hold.
on("change", ".audience", (menu, { target: { form } }) => {
  const isWhole = !menu.querySelector("[value=user]:checked") || form.elements.audience_email.value;
  if (isWhole && previewsFiles(form)) form.requestSubmit();
});

// The forms that hold work which leaving the page would lose: a text, or any edit of a record.
const unsaved = new Set();
on("input", "form:has(> .outcome)", (form, { target }) => {
  if (form.id !== "editor" && (target.matches("textarea") || form.querySelector(":scope > [name=seen]"))) unsaved.add(form);
});
on("reset", "form", (form) => unsaved.delete(form));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

// Until the new answers are filled in, the button would copy the old ones.
on("input", "#answers", () => document.querySelector(".conversation [data-copy]")?.toggleAttribute("disabled", true));

on("change", ".drop", (zone, { target }) => {
  if (target.hasAttribute("hx-post")) return; // it sends the files itself
  zone.querySelector(".chosen").textContent = [...target.files].map((file) => file.name).join(", ");
  if (target.files.length) target.form.requestSubmit();
});
on("dragenter", ".drop", (zone) => zone.classList.add("over"));
for (const type of ["dragleave", "drop"]) on(type, ".drop", (zone) => zone.classList.remove("over"));

const alertOf = (text, kind) => Object.assign(document.createElement("p"), { className: `alert ${kind}`, role: "alert", textContent: text });
const warn = (text) => document.getElementById("expired").replaceChildren(alertOf(text, "error"));

// A form that succeeds leads to a new page, unless that would lose what is typed in another form.
function follow(event) {
  const { sourceElement, response, target } = event.detail.ctx;
  unsaved.delete(sourceElement.closest("form"));
  document.body.inert = !unsaved.size;
  if (!unsaved.size) return;
  event.preventDefault();
  const news = decodeURIComponent(response.headers.get("cuecard-news"));
  target.replaceChildren(alertOf(`${news} The page does not show that yet, as it holds something else that you have not saved.`, "warning"));
}

document.addEventListener("htmx:after:request", (event) => {
  const { response, text, target, hx } = event.detail.ctx;
  const type = response.headers.get("content-type") ?? "";
  if (hx.redirect) {
    follow(event);
  } else if (response.status < 400) {
    document.getElementById("expired").replaceChildren();
  } else if (!type.includes("html") || /^\s*<(!doctype|html)/i.test(text)) {
    // Only our own pieces are swapped in. The outer layers of the server, and proxies, answer in other forms.
    event.preventDefault();
    const cause = type.includes("problem+json") ? JSON.parse(text).detail : `The server answered ${response.status}`;
    warn(`${cause}. What you typed is still here.`);
  } else if (hx.reselect && !hx.retarget && target.matches(".outcome:has(input:not([type=hidden]))")) {
    // A refusal goes above a preview that has fields, and not in its place.
    target.querySelector(":scope > .alert.error")?.remove();
    hx.reswap = "afterbegin";
  }
});

// A button loses the focus when it is disabled for a request, or replaced by the answer. The focus then goes
// back to it, or else to the answer, or else to the nearest thing around it that is left.
document.addEventListener("htmx:before:request", ({ detail: { ctx } }) => {
  ctx.focusOrder = [];
  for (let each = document.activeElement; each?.closest("main"); each = each.parentElement) ctx.focusOrder.push(each);
  if (ctx.focusOrder.length && ctx.target.matches(".outcome")) ctx.focusOrder.splice(1, 0, ctx.target);
});
document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  // htmx enables the buttons again just after this event.
  queueMicrotask(() => {
    if (document.activeElement !== document.body && document.activeElement.checkVisibility({ visibilityProperty: true })) return;
    const next = ctx.focusOrder?.find((each) => each.checkVisibility({ visibilityProperty: true }));
    if (next?.tabIndex < 0) next.tabIndex = -1;
    next?.focus({ preventScroll: true });
  });
});
document.addEventListener("htmx:error", () => warn("Cuecard cannot be reached. What you typed is still here, so try again."));

document.addEventListener("htmx:after:swap", ({ detail: { ctx } }) => {
  if (ctx.target.matches?.(".outcome:not(:empty)")) ctx.target.scrollIntoView({ block: "nearest" });
  // Sending the same form again would replace a link or token that is shown only once.
  if (ctx.target.querySelector?.("[data-reset]")) ctx.target.closest("form").reset();
});

// Back may restore a page as it was while the next one loaded.
addEventListener("pageshow", () => {
  document.body.inert = false;
  for (const button of document.querySelectorAll("button:disabled")) button.disabled = false;
  // Back also puts earlier answers into a page that was drawn without them.
  setTimeout(() => {
    const answers = [...document.querySelectorAll("#answers :is(textarea, select)")];
    const given = answers.find((answer) => (answer.options ? answer.selectedIndex > 0 : answer.value));
    if (given) edited(given);
  });
});

for (const input of document.querySelectorAll("[data-timezone]")) input.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
for (const list of document.querySelectorAll("[data-zones]")) list.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));

// Offers the browser's own language and time zone, where the field holds something else.
for (const button of document.querySelectorAll("[data-offer]")) {
  const input = button.form.elements[button.dataset.offer];
  const value =
    button.dataset.offer === "timezone"
      ? Intl.DateTimeFormat().resolvedOptions().timeZone
      : new Intl.DisplayNames("en", { type: "language", languageDisplay: "standard" }).of(navigator.language);
  button.textContent = `Use this browser’s: ${value}`;
  button.parentElement.hidden = input.value === value;
  button.addEventListener("click", () => {
    input.value = value;
    button.parentElement.hidden = true;
    input.focus();
  });
}
