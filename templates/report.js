"use strict";
// Users' text reaches the page through textContent alone, so it can never become markup.

const byId = (id) => document.getElementById(id);
const views = JSON.parse(byId("views").textContent);

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent }, properties);
}

/** Sorts a table by a column: numbers from the largest, words from A, and the other way the next time. */
function sortBy(header) {
  const isNumber = header.classList.contains("number");
  const ascending = header.ariaSort ? header.ariaSort === "descending" : !isNumber;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = ascending ? "ascending" : "descending";

  const { compare } = new Intl.Collator("en", { numeric: true });
  const sign = ascending ? 1 : -1;
  const body = header.closest("table").tBodies[0];
  const rows = [...body.rows].map((row) => {
    const cell = row.cells[header.cellIndex];
    return { row, text: cell.textContent, order: Number(cell.dataset.order) };
  });
  // Cells with no figure go last either way.
  rows.sort((a, b) => isNaN(a.order) - isNaN(b.order) || sign * (a.order - b.order || compare(a.text, b.text)));
  body.append(...rows.map(({ row }) => row));
}

function filterTeams(wanted) {
  const rows = [...document.querySelectorAll("#teams tbody tr")];
  const matches = (cell) => cell.textContent.toLowerCase().includes(wanted.trim().toLowerCase());
  for (const row of rows) row.hidden = ![...row.querySelectorAll("td:not(.number)")].some(matches);
  byId("matches").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length} teams`;
}

/** Percentages, from letters that run from `?` to `~`. A space, for no value, comes out negative. */
const heights = (letters) => [...letters].map((letter) => ((letter.charCodeAt(0) - 63) * 100) / 63);

/** A small chart of one resource against its quota. */
function course({ title, caption, ...letters }) {
  const [used, limit] = [letters.used, letters.limit].map(heights);
  const chart = byId("course").content.cloneNode(true);
  const find = (selector) => chart.querySelector(selector);
  const step = (height, x) => (height < 0 ? "" : `${x && limit[x - 1] >= 0 ? "L" : "M"}${x} ${100 - height}h1`);
  find("h3").textContent = title;
  find(".caption").textContent = caption;
  find("svg").setAttribute("viewBox", `0 0 ${used.length} 100`);
  find(".use").setAttribute("d", `M0 100${used.map((height) => `V${100 - height}h1`).join("")}V100z`);
  find(".limit").setAttribute("d", limit.map(step).join(""));
  chart.querySelectorAll(".ends span").forEach((end, index) => (end.textContent = views.ends[index]));
  return chart;
}

function figureRow([index, value]) {
  const [label, meaning] = views.figures[index];
  const row = element("tr", "");
  row.append(element("td", label, { title: meaning }), element("td", value, { className: "number" }));
  return row;
}

function showTeam(team) {
  byId("view-name").textContent = team.name;
  byId("view-findings").replaceChildren(...team.findings.map((sentence) => element("p", sentence)));
  byId("view-courses").replaceChildren(...team.courses.map(course));
  byId("view-figures").replaceChildren(...team.figures.map(figureRow));
  byId("view").showModal();
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches("[data-view]")) showTeam(views.teams[target.dataset.view]);
});
byId("filter")?.addEventListener("input", ({ target }) => filterTeams(target.value));
