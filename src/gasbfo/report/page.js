"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const STALE = 5 * 60_000; // milliseconds; gasbfo report --watch dates the page anew every minute
const AT_REST = 400; // milliseconds without scrolling, before a reload may interrupt the reader

// Numbers come before text, and empty cells last in either direction.
function sort(table, column, direction) {
  const sign = direction === "ascending" ? 1 : -1;
  const rows = [...table.tBodies[0].rows].map((row) => {
    const text = row.cells[column].title || row.cells[column].textContent;
    const number = Number(text);
    return { row, text, number, rank: text === "" ? 2 : Number(Number.isNaN(number)) };
  });
  rows.sort((a, b) => a.rank - b.rank || sign * (a.rank ? a.text.localeCompare(b.text) : a.number - b.number));
  table.tBodies[0].replaceChildren(...rows.map((each) => each.row));
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  table.rows[0].cells[column].setAttribute("aria-sort", direction);
}

// Shows a row's setting in the box below its table.
function pick(row) {
  const pane = row.closest(".table"), box = pane.nextElementSibling;
  pane.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  box.querySelector("b").textContent = row.cells[0].textContent;
  // Each string is set apart, as one that is written right to left would pull its number in.
  const parts = row.dataset.pick.split(/("(?:[^"\\]|\\.)*")/);
  box.querySelector("pre").replaceChildren(...parts.map((textContent, i) =>
    i % 2 ? Object.assign(document.createElement("bdi"), { textContent }) : textContent));
  box.querySelector("button").textContent = "Copy";
  box.hidden = false;
  return box;
}

for (const table of all(".sortable table")) {
  for (const heading of table.rows[0].cells) {
    heading.addEventListener("click", () =>
      sort(table, heading.cellIndex, heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending"));
  }
  const choose = (event) => pick(event.target.closest("tr")).scrollIntoView({ block: "nearest" });
  table.tBodies[0].addEventListener("click", choose);
  table.tBodies[0].addEventListener("keydown", (event) => event.key === "Enter" && choose(event));
}

// A notebook's frame is denied the clipboard. The text is then left selected.
for (const button of all(".copyable button")) {
  button.addEventListener("click", async () => {
    const text = button.parentElement.querySelector("pre");
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  });
}

// A srcdoc frame, as in a notebook, would resolve "#name" against the notebook's address.
for (const link of all("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// A watched page keeps the reader's view across reloads. It goes by section, as others may appear or grow above it.
const summary = (fold) => fold.firstElementChild.textContent;

function viewOf(section) {
  const sorted = section.querySelector("[aria-sort]");
  return {
    sorted: sorted && [sorted.cellIndex, sorted.getAttribute("aria-sort")],
    picked: section.querySelector("[aria-current]")?.cells[0].textContent,
    folds: Object.fromEntries(all("details", section).map((fold) => [summary(fold), fold.open])),
    panes: all(".table, pre", section).map((pane) => [pane.scrollLeft, pane.scrollTop]),
  };
}

function restore(section, view) {
  const table = section.querySelector(".sortable table");
  if (table && view.sorted?.[0] < table.rows[0].cells.length) sort(table, ...view.sorted);
  all("[data-pick]", section).filter((row) => row.cells[0].textContent === view.picked).forEach(pick);
  all("details", section).forEach((fold) => (fold.open = view.folds[summary(fold)] ?? fold.open));
  all(".table, pre", section).forEach((pane, i) => pane.scrollTo(...(view.panes[i] ?? [0, 0])));
}

function reload() {
  const top = all("section").findLast((section) => section.getBoundingClientRect().top <= 1);
  history.scrollRestoration = "manual";
  history.replaceState({
    views: Object.fromEntries(all("section").map((section) => [section.id, viewOf(section)])),
    section: top?.id,
    past: top ? -top.getBoundingClientRect().top : scrollY,
  }, "");
  location.reload();
}

const kept = history.state;
if (kept) {
  all("section").forEach((section) => kept.views[section.id] && restore(section, kept.views[section.id]));
  scrollTo(0, (document.getElementById(kept.section)?.getBoundingClientRect().top ?? -scrollY) + scrollY + kept.past);
  // From here on the browser keeps the place, should the reader reload by hand.
  addEventListener("pageshow", () => setTimeout(() => {
    history.replaceState(null, "");
    history.scrollRestoration = "auto";
  }));
}

if (document.body.dataset.reload) {
  if (Date.now() - Date.parse(document.querySelector("time").dateTime) > STALE) {
    Object.assign(document.querySelector("#activity"), { className: "", textContent: "no longer kept current" });
  }
  let scrolled = -Infinity;
  addEventListener("scroll", () => (scrolled = performance.now()), true);
  setInterval(() => {
    if (!String(getSelection()) && performance.now() - scrolled > AT_REST) reload();
  }, 1000 * document.body.dataset.reload);
}
