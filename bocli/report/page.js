"use strict";

const PRINTED_PLOT = 330; // Pixels, as in page.css: two fit across A4 or Letter.
const PRINTED_LINE = 100; // Characters of a table that fit across it, beside the id.
const PINNED_SHARE = 0.6; // Of a table's width, past which no further goal stays in view.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Lets a name such as model.encoder.drop_rate wrap at its joints. */
const jointed = (text) => text.split(/(?<=[._/])(?=\D)/).flatMap((part) => [part, element("wbr")]);

for (const name of document.querySelectorAll("dt, .up, .across")) name.replaceChildren(...jointed(name.textContent));

// Tables

const texts = new Intl.Collator(undefined, { numeric: true });
const numberIn = (cell) => parseFloat(cell.dataset.exact ?? cell.textContent);
// Without the details that differ from trial to trial.
const statesIn = (cell) => cell.textContent.split("; ").map((part) => part.replace(/^(pruned|averaged)\b.*/, "$1"));

/** A column's controls, and a test of a cell that is null while they are blank. */
function filterFor(kind, title, cells) {
  if (kind === "number") {
    const controls = ["min", "max"].map((end) =>
      element("input", { type: "number", step: "any", placeholder: end, ariaLabel: `${title}: ${end}` }),
    );
    const test = () => {
      const [low, high] = controls.map((input) => input.valueAsNumber);
      const within = (number) => !isNaN(number) && !(number < low) && !(number > high);
      return isNaN(low) && isNaN(high) ? null : (cell) => within(numberIn(cell));
    };
    return { controls, test };
  }
  if (kind === "text") return { controls: [], test: () => null };
  const valuesIn = kind === "state" ? statesIn : (cell) => [cell.textContent];
  const values = [...new Set(cells().flatMap(valuesIn))].filter(Boolean).sort(texts.compare);
  const menu = element("select", { ariaLabel: title }, new Option("any", ""));
  for (const value of values) menu.add(new Option(value, value));
  return { controls: [menu], test: () => (menu.value ? (cell) => valuesIn(cell).includes(menu.value) : null) };
}

class Listing {
  constructor(root) {
    this.root = root;
    this.table = root.querySelector("table");
    this.heads = [...this.table.tHead.rows[0].cells];
    this.titles = this.heads.map((head) => head.textContent);
    this.rows = [...this.table.tBodies[0].rows];
    this.limit = Number(root.dataset.first);
    this.search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
    this.count = element("output");
    this.more = element("button");
    this.more.onclick = () => {
      this.limit = Infinity;
      this.show();
    };
    this.pins = element("style");
    root.prepend(element("div", { className: "controls" }, this.search, this.count, this.more), this.pins);
    const filterRow = this.table.tHead.insertRow();
    this.filters = this.heads.map((head, column) => {
      const title = this.titles[column];
      const filter = filterFor(head.dataset.kind, title, () => this.rows.map((row) => row.cells[column]));
      head.replaceChildren(element("button", {}, ...jointed(title)));
      head.classList.toggle("long", title.length > 24);
      head.onclick = () => this.sort(column);
      filterRow.insertCell().append(...filter.controls);
      return filter;
    });
    root.oninput = () => this.show();
    this.show();
  }

  /** Blank cells go last either way. */
  sort(column) {
    const head = this.heads[column];
    const sign = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.heads) other.ariaSort = null;
    head.ariaSort = sign > 0 ? "ascending" : "descending";
    const isNumber = head.dataset.kind === "number";
    const keyed = this.rows.map((row) => {
      const key = isNumber ? numberIn(row.cells[column]) : row.cells[column].textContent;
      return { row, key, isBlank: isNumber ? isNaN(key) : !key };
    });
    const compare = isNumber ? (a, b) => a - b : texts.compare;
    keyed.sort((a, b) => a.isBlank - b.isBlank || sign * compare(a.key, b.key) || 0);
    this.rows = keyed.map(({ row }) => row);
    this.show();
  }

  show() {
    const word = this.search.value.trim().toLowerCase();
    const tests = this.filters.map((filter, column) => [filter.test(), column]).filter(([test]) => test);
    this.matches = this.rows.filter(
      (row) =>
        tests.every(([test, column]) => test(row.cells[column])) &&
        (!word || [...row.cells].some((cell) => cell.textContent.toLowerCase().includes(word))),
    );
    const shown = this.matches.slice(0, this.limit);
    const body = this.table.tBodies[0];
    body.replaceChildren();
    for (const row of shown) body.append(Object.assign(row, { hidden: false }));
    const [matching, all] = [this.matches.length, this.rows.length].map((count) => count.toLocaleString("en"));
    this.count.value = matching === all ? `${all} in all` : `${matching} of ${all} match`;
    this.more.hidden = shown.length === this.matches.length;
    this.more.textContent = `The first ${shown.length} are shown. Show all`;
    this.pin();
  }

  /** Keeps the id and the goals in view while the rest scrolls sideways. */
  pin() {
    this.table.id ||= `table${[...document.querySelectorAll("table")].indexOf(this.table)}`;
    let left = 0;
    const rules = this.heads
      .filter((head) => "key" in head.dataset)
      .map((head, column) => {
        const style = `position: sticky; left: ${left}px; border-right: 1px solid #cbd2d9`;
        const rule = `#${this.table.id} tr > :nth-child(${column + 1}) { ${style} }`;
        left += head.getBoundingClientRect().width;
        return column < 2 || left < PINNED_SHARE * this.root.clientWidth ? rule : "";
      });
    this.pins.textContent = rules.join("\n");
  }

  /** Paper cannot scroll, so a wide table becomes several, each with the ids. */
  print() {
    const groups = [];
    let room = 0;
    for (let column = 1; column < this.heads.length; column++) {
      const longest = this.matches.reduce((most, row) => Math.max(most, row.cells[column].textContent.length), 0);
      const width = 2 + Math.max(Math.min(longest, 40), Math.min(this.titles[column].length, 12));
      if (width > room) {
        groups.push([0]);
        room = PRINTED_LINE;
      }
      groups.at(-1).push(column);
      room -= width;
    }
    for (const columns of groups) {
      const head = element("tr", {}, ...columns.map((column) => this.printedHead(column)));
      const body = element("tbody");
      for (const row of this.matches) {
        body.appendChild(row.cloneNode()).append(...columns.map((column) => row.cells[column].cloneNode(true)));
      }
      this.root.append(element("table", { className: "printed" }, element("thead", {}, head), body));
    }
  }

  printedHead(column) {
    return element("th", { className: this.heads[column].className }, ...jointed(this.titles[column]));
  }
}

const listings = [...document.querySelectorAll(".listing")].map((root) => new Listing(root));

// Plots

const plots = [...document.querySelectorAll("[data-figure]")];
const isTouched = matchMedia("(any-pointer: coarse)").matches;

for (const [plot, width] of plots.map((plot) => [plot, plot.clientWidth])) {
  const { data, layout } = JSON.parse(plot.dataset.figure);
  // A drag zooms with a mouse, but a finger must scroll the page.
  layout.xaxis.fixedrange = layout.yaxis.fixedrange = isTouched;
  Plotly.newPlot(plot, data, { ...layout, width, dragmode: !isTouched && "zoom" }, { displayModeBar: false });
}

function fit(fixedWidth) {
  for (const [plot, width] of plots.map((plot) => [plot, fixedWidth ?? plot.clientWidth])) {
    if (width !== plot.layout.width) Plotly.relayout(plot, { width });
  }
  for (const listing of listings) listing.pin();
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(fit, 100);
});
addEventListener("beforeprint", () => {
  fit(PRINTED_PLOT);
  for (const listing of listings) listing.print();
});
addEventListener("afterprint", () => {
  for (const table of document.querySelectorAll(".printed")) table.remove();
  fit();
});
