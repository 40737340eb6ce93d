"use strict";
const tables = [...document.querySelectorAll(".sortable table")];
const folds = [...document.querySelectorAll("details")];
const panes = [...document.querySelectorAll(".table")];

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

for (const table of tables) {
  for (const heading of table.rows[0].cells) {
    heading.addEventListener("click", () =>
      sort(table, heading.cellIndex, heading.getAttribute("aria-sort") === "ascending" ? "descending" : "ascending"));
  }
}

// A srcdoc frame, as in a notebook, would resolve "#name" against the notebook's address.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// A live page keeps the reader's sorting, open folds and place in the tables across reloads.
const summary = (fold) => fold.firstElementChild.textContent;
const kept = history.state;
if (kept) {
  kept.sorts.forEach((by, i) => by && tables[i] && sort(tables[i], ...by));
  folds.forEach((fold) => (fold.open = kept.folds[summary(fold)] ?? fold.open));
  kept.places.forEach((place, i) => panes[i]?.scrollTo(...place));
}
if (document.body.dataset.reload) {
  setInterval(() => {
    if (String(getSelection())) return;
    const sorted = tables.map((table) => table.querySelector("[aria-sort]"));
    history.replaceState({
      sorts: sorted.map((heading) => heading && [heading.cellIndex, heading.getAttribute("aria-sort")]),
      folds: Object.fromEntries(folds.map((fold) => [summary(fold), fold.open])),
      places: panes.map((pane) => [pane.scrollLeft, pane.scrollTop]),
    }, "");
    location.reload();
  }, 1000 * document.body.dataset.reload);
}
