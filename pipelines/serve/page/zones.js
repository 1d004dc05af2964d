// A heat map of the busiest zones. Their ids are the user's, so they are only ever set as text.
import { COLOURS, minutes, rankOf } from "./colours.js";

function addHeading(row, scope, id) {
  const heading = row.appendChild(document.createElement("th"));
  Object.assign(heading, { scope, title: id });
  heading.appendChild(document.createElement("span")).textContent = id;
}

export function drawZones(places, seconds, step, onPick) {
  const table = document.createElement("table");
  table.createCaption().textContent = "Minutes from the zone of each row to that of each column";
  const top = table.insertRow();
  addHeading(top, "col", "");
  seconds.forEach((times, from) => {
    addHeading(top, "col", places[from].id);
    const row = table.insertRow();
    addHeading(row, "row", places[from].id);
    times.forEach((time, to) => {
      const cell = row.insertCell();
      if (from === to) return;
      const rank = rankOf(time, step);
      cell.textContent = Math.round(time / 60);
      cell.title = `${places[from].id} to ${places[to].id}: ${minutes(time)} min`;
      Object.assign(cell.style, { background: COLOURS[rank], color: rank < 5 ? "#000" : "#fff" });
      cell.onclick = () => onPick(places[from].id, places[to].id);
    });
  });
  const frame = document.getElementById("zones");
  frame.replaceChildren(table);
  frame.hidden = false;
}
