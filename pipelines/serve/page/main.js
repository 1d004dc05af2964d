// What is chosen, and what is asked of the service for it.
import { drawChart } from "./chart.js";
import { City } from "./city.js";
import { COLOURS, chooseStep, minutes } from "./colours.js";
import { drawZones } from "./zones.js";

const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const byId = (id) => document.getElementById(id);
const spans = (texts) => texts.map((textContent) => Object.assign(document.createElement("span"), { textContent }));
const spell = (place) => `${place.lon},${place.lat}`;

let model, city, week;
let marks = [];
let hasPicked = false;

// The colours keep their meaning while the slider moves.
let step = 0;

// One request for times is under way at most, and the latest choice follows it.
let isAsking = false;
let isStale = false;

async function ask(part, query = {}) {
  const response = await fetch(`map/${part}?${new URLSearchParams(query)}`);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

function report(error) {
  byId("hint").textContent = error.message;
}

function showHint() {
  const choose = hasPicked && marks.length === 1 ? "Click a second place for that trip." : "Click a place to start from there.";
  const type = model.ends === "zones" ? "Click a cell, or name two zones." : "Name a trip's first and last link.";
  byId("hint").textContent = city ? `From A to everywhere. ${choose}` : type;
}

function showLegend() {
  const swatches = spans(COLOURS.map(() => ""));
  swatches.forEach((swatch, rank) => (swatch.style.background = COLOURS[rank]));
  byId("swatches").replaceChildren(...swatches);
  byId("steps").replaceChildren(...spans(COLOURS.map((_, rank) => `${rank * step}${rank === COLOURS.length - 1 ? "+" : ""}`)));
  byId("legend").hidden = false;
}

async function showTimes() {
  isStale = isAsking;
  if (isAsking || model.places.length === 0) return;
  isAsking = true;
  try {
    const times = await ask("times", { hour: byId("hour").value, ...(city && { from: spell(marks[0]) }) });
    if (times.version !== model.version) return location.reload();
    step ||= chooseStep(times.seconds.flat());
    if (city) city.show(times.seconds[0], step, marks);
    else drawZones(model.places, times.seconds, step, choosePair);
    showLegend();
  } finally {
    isAsking = false;
  }
  if (isStale) await showTimes();
}

function showHour() {
  const hour = Number(byId("hour").value);
  const day = DAYS[Math.floor(hour / 24)];
  byId("when").textContent = `${day}, ${String(hour % 24).padStart(2, "0")}:00`;
  byId("trip").hidden = !week;
  if (!week) return;
  byId("estimate").textContent = `${minutes(week.estimate[hour])} min`;
  byId("interval").textContent = `Four trips in five take from ${minutes(week.p10[hour])} to ${minutes(week.p90[hour])} min.`;
  byId("day").textContent = `Minutes, by the hour of a ${day}`;
  drawChart(week, hour);
}

async function showTrip(from, to) {
  week = undefined;
  showHour();
  const chosen = marks;
  const answer = await ask("week", { from, to });
  if (chosen !== marks) return;
  week = Object.fromEntries(Object.entries(answer).map(([name, times]) => [name, times.flat(2)]));
  showHint();
  showHour();
}

function choosePair(from, to) {
  [byId("from").value, byId("to").value] = marks = [from, to];
  showTrip(from, to).catch(report);
}

function choosePlace(place) {
  const isSecond = hasPicked && marks.length === 1 && place !== marks[0];
  marks = isSecond ? [marks[0], place] : [place];
  hasPicked = true;
  week = undefined;
  showHint();
  showHour();
  if (isSecond) showTrip(...marks.map(spell)).catch(report);
  showTimes().catch(report);
}

async function start() {
  model = await ask("places");
  model.places = model.places.map(([id, lat, lon, trips]) => ({ id, lat, lon, trips }));
  byId("about").textContent = `A usual week, as learnt from ${model.trips.toLocaleString("en")} trips. Hours are those of ${model.timezone}.`;
  byId("days").replaceChildren(...spans(DAYS.map((day) => day.slice(0, 3))));
  byId("time").hidden = false;
  byId("hour").oninput = () => {
    showHour();
    showTimes().catch(report);
  };
  if (model.ends === "points") {
    city = new City(model.places, model.span, choosePlace);
    marks = [city.places[0]];
  } else {
    byId("ids").replaceChildren(...model.places.map((place) => new Option(place.id)));
    byId("pair").hidden = false;
    byId("pair").onsubmit = (event) => {
      event.preventDefault();
      choosePair(byId("from").value, byId("to").value);
    };
  }
  showHint();
  showHour();
  await showTimes();
}

start().catch(report);
