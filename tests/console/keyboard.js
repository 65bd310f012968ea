// Watches the focus while a test presses Tab. `start()` begins a walk, and `faults()` reports on it.
() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [tabindex='0']";
  const isShown = (element) => element.checkVisibility({ visibilityProperty: true });
  const isSkipped = (element) => element.type === "radio" && !element.checked; // the arrow keys reach it
  const label = (element) => element.outerHTML.slice(0, 140);
  // A file input and the editor's text box are drawn by the element around them.
  const frame = (element) => element.closest(".drop, .source") ?? element;
  let controls, stops, found;

  function onFocus({ target }) {
    if (stops.at(-1) === target) return;
    stops.push(target);
    const { outlineStyle, outlineWidth } = getComputedStyle(frame(target));
    if (outlineStyle === "none" || parseFloat(outlineWidth) < 2) found.push(["no focus ring", label(target)]);
  }

  // By now the browser has scrolled to the control that this key is about to leave.
  function onKey() {
    const control = frame(document.activeElement);
    if (!stops.length || control === document.body) return;
    const box = control.getClientRects()[0];
    const y = Math.max(box.top, 0) + Math.min(box.height / 2, 12);
    const onTop = document.elementFromPoint(box.left + box.width / 2, y);
    if (!control.contains(onTop)) found.push(["covered", label(control)]);
  }

  // Each stop must be lower down than the last, or to its right.
  function outOfOrder() {
    scrollTo(0, document.documentElement.scrollHeight); // where a sticky bar rests in its own place
    const inMain = stops.filter((each) => each.closest("main") && isShown(each));
    return inMain.slice(1).filter((each, index) => {
      const [from, to] = [inMain[index], each].map((stop) => frame(stop).getBoundingClientRect());
      const isAbove = to.bottom <= from.top && to.left < from.right;
      return isAbove || (to.right <= from.left && to.top < from.top + Math.min(from.height, 40) / 2);
    });
  }

  const layoutFaults = () => [
    ...outOfOrder().map((each) => ["out of order", label(each)]),
    ...(document.documentElement.scrollWidth > innerWidth ? [["too wide"]] : []),
  ];

  return {
    layoutFaults,
    // Returns how many presses should reach the last control.
    start(within) {
      for (const each of document.querySelectorAll("details")) Object.assign(each, { name: "", open: true });
      controls = [...document.querySelector(within).querySelectorAll(CONTROLS)].filter((each) => isShown(each) && !isSkipped(each));
      [stops, found] = [[], []];
      const mark = Object.assign(document.createElement("span"), { tabIndex: -1, style: "position: absolute" });
      document.querySelector(within).prepend(mark);
      mark.focus();
      addEventListener("focusin", onFocus);
      addEventListener("keydown", onKey);
      // A date has a stop for its day, month, year and calendar.
      return controls.length + 3 * controls.filter((each) => each.type === "date").length;
    },
    faults() {
      onKey();
      return [
        ...found,
        ...controls.filter((each) => !stops.includes(each)).map((each) => ["not reached", label(each)]),
        ...layoutFaults(),
      ];
    },
  };
};
