// Sorts and filters the findings. It only reads text and moves elements, and never writes markup.
const byId = (id) => document.getElementById(id);
const groups = [...document.querySelectorAll(".findings")];
const rowsOf = (group) => [...group.querySelector("tbody").rows];
const places = { row: 0, value: 1, chance: 3, count: 3 };

function compared(a, b) {
  const [x, y] = [a, b].map((cell) => cell.dataset.key ?? cell.textContent);
  return x - y || x.localeCompare(y, undefined, { numeric: true });
}

function sort(group, place, sign) {
  const rows = rowsOf(group).sort((a, b) => sign * compared(a.cells[place], b.cells[place]));
  group.querySelector("tbody").append(...rows);
  group.querySelectorAll("thead th").forEach((heading, at) => {
    heading.ariaSort = at !== place ? null : sign > 0 ? "ascending" : "descending";
  });
}

function filter() {
  const text = byId("text").value.toLowerCase();
  let shown = 0;
  for (const group of groups) {
    const chosen = ["column", "kind"].every((id) => ["", group.dataset[id]].includes(byId(id).value));
    for (const row of rowsOf(group)) {
      row.hidden = !(chosen && `${group.dataset.column} ${row.textContent}`.toLowerCase().includes(text));
      shown += !row.hidden;
    }
    group.hidden = rowsOf(group).every((row) => row.hidden);
  }
  byId("shown").textContent = `${shown.toLocaleString("en")} shown`;
}

byId("order").addEventListener("change", ({ target: { value } }) => {
  groups.forEach((group) => sort(group, places[value], 1));
  const size = (group) => (value === "count" ? group.dataset.count : 0);
  byId("groups").append(...[...groups].sort((a, b) => size(b) - size(a)));
});
for (const group of groups) {
  group.querySelectorAll("thead th").forEach((heading, place) => {
    heading.addEventListener("click", () => sort(group, place, heading.ariaSort === "ascending" ? -1 : 1));
  });
}
const form = document.querySelector(".filters");
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = false;
filter();
