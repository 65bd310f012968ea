// A form is sent once, however its button is pressed. Every form also works without this.

// A double click's second half would repeat the act, or land on the next page's button: on "Allow", unread.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || event.target.closest("button")?.type !== "submit") return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// Sending it again would drop the first answer, and a link or code works only once.
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  // The page stays if the person stops it, or if the answer opens an app.
  setTimeout(() => (form.ariaBusy = null), 15_000);
});

// A screen reader does not announce an error that is there when the page loads, so the focused field names it.
const refusal = document.querySelector(".solo [role=alert]");
if (refusal) {
  refusal.id = "refusal";
  document.querySelector("[autofocus]")?.setAttribute("aria-describedby", refusal.id);
}

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
