// One trip's estimate and interval over a day.
const [LEFT, RIGHT, TOP, BOTTOM] = [26, 292, 8, 122];

function make(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

// The scale is that of the whole week, so that days can be compared.
export function drawChart(week, now) {
  const longest = Math.max(...week.p90, 60) / 60;
  const step = [1, 2, 5, 10, 15, 20, 30, 60].find((each) => 5 * each >= longest) ?? Math.ceil(longest / 300) * 60;
  const highest = Math.ceil(longest / step) * step;
  const midnight = now - (now % 24);
  const x = (hour) => LEFT + ((RIGHT - LEFT) * hour) / 24;
  const y = (seconds) => BOTTOM - ((BOTTOM - TOP) * seconds) / 60 / highest;
  const trace = (times) => Array.from({ length: 25 }, (_, hour) => `${x(hour)},${y(times[(midnight + hour) % 168])}`);
  const parts = [];
  for (let tick = 0; tick <= highest; tick += step) {
    parts.push(make("line", { x1: LEFT, x2: RIGHT, y1: y(60 * tick), y2: y(60 * tick) }));
    parts.push(make("text", { x: LEFT - 5, y: y(60 * tick) + 3, "text-anchor": "end" }, tick));
  }
  for (let hour = 0; hour <= 24; hour += 6) {
    parts.push(make("text", { x: x(hour), y: BOTTOM + 14, "text-anchor": "middle" }, hour));
  }
  document.getElementById("chart").replaceChildren(
    ...parts,
    make("polygon", { points: [...trace(week.p90), ...trace(week.p10).reverse()].join(" ") }),
    make("polyline", { points: trace(week.estimate).join(" ") }),
    make("circle", { cx: x(now % 24), cy: y(week.estimate[now]), r: 4 }),
  );
}
