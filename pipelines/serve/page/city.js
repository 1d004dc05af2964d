// The model's cells on a canvas, which can be dragged and zoomed.
import { COLOURS, minutes, rankOf } from "./colours.js";

const METRES_A_DEGREE = 111195;

// The range that holds all but a few stray cells.
function findRange(places, axis) {
  const sorted = [...places].sort((a, b) => a[axis] - b[axis]);
  const weigh = (place) => Math.min(place.trips, 50);
  const total = sorted.reduce((sum, place) => sum + weigh(place), 0);
  return [0.02, 0.98].map((share) => {
    let sum = 0;
    return sorted.find((place) => (sum += weigh(place)) >= share * total)[axis];
  });
}

export class City {
  seconds = [];
  marks = [];

  // Positions are counted in cells, with y southwards.
  constructor(places, span, onPick) {
    this.canvas = document.getElementById("city");
    this.cellMetres = span[0] * METRES_A_DEGREE;
    this.places = places.map((place) => ({
      ...place,
      x: (((place.lon - places[0].lon + 540) % 360) - 180) / span[1],
      y: (places[0].lat - place.lat) / span[0],
    }));
    for (const id of ["city", "zoom", "scale"]) document.getElementById(id).hidden = false;
    const [west, east] = findRange(this.places, "x");
    const [north, south] = findRange(this.places, "y");
    this.centre = { x: (west + east) / 2, y: (north + south) / 2 };
    const { clientWidth, clientHeight } = this.canvas;
    this.size = Math.min(clientWidth / (east - west + 8), clientHeight / (south - north + 8));
    this.listen(onPick);
  }

  listen(onPick) {
    const tip = document.getElementById("tip");
    let last = null;
    let travel = 0;
    this.canvas.onpointerdown = (event) => ([last, travel] = [event, 0]);
    this.canvas.onpointermove = (event) => {
      if (last && event.buttons && event.isPrimary) {
        const [x, y] = [event.clientX - last.clientX, event.clientY - last.clientY];
        travel += Math.hypot(x, y);
        this.centre = { x: this.centre.x - x / this.size, y: this.centre.y - y / this.size };
        last = event;
        this.draw();
      }
      const seconds = this.seconds[this.places.indexOf(this.findPlace(event))];
      tip.hidden = seconds === undefined || event.pointerType !== "mouse";
      tip.textContent = `${minutes(seconds)} min`;
      Object.assign(tip.style, { left: `${event.clientX + 14}px`, top: `${event.clientY + 14}px` });
    };
    this.canvas.onpointerleave = () => (tip.hidden = true);
    this.canvas.onclick = (event) => {
      const place = travel < 8 && this.findPlace(event);
      if (place) onPick(place);
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 1.15 : 1 / 1.15);
    };
    document.getElementById("zoom-in").onclick = () => this.zoom(1.5);
    document.getElementById("zoom-out").onclick = () => this.zoom(1 / 1.5);
    window.onresize = () => this.draw();
  }

  zoom(factor) {
    this.size = Math.min(Math.max(this.size * factor, 1), 200);
    this.draw();
  }

  locate(place) {
    return [
      this.canvas.clientWidth / 2 + (place.x - this.centre.x) * this.size,
      this.canvas.clientHeight / 2 + (place.y - this.centre.y) * this.size,
    ];
  }

  // The nearest, if it is within a finger's width.
  findPlace({ offsetX, offsetY }) {
    const x = this.centre.x + (offsetX - this.canvas.clientWidth / 2) / this.size;
    const y = this.centre.y + (offsetY - this.canvas.clientHeight / 2) / this.size;
    const measure = (place) => Math.hypot(place.x - x, place.y - y);
    const nearest = this.places.reduce((a, b) => (measure(b) < measure(a) ? b : a));
    return measure(nearest) < Math.max(1, 20 / this.size) ? nearest : undefined;
  }

  show(seconds, step, marks) {
    Object.assign(this, { seconds, step, marks });
    this.draw();
  }

  // Cells with few trips are smaller, so the streets stand out.
  draw() {
    this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
    this.canvas.height = this.canvas.clientHeight * devicePixelRatio;
    const pen = this.canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.seconds.forEach((seconds, number) => {
      const place = this.places[number];
      const [x, y] = this.locate(place);
      const side = this.size * Math.min(0.94, 0.4 + 0.16 * Math.log(place.trips));
      pen.fillStyle = COLOURS[rankOf(seconds, this.step)];
      pen.fillRect(x - side / 2, y - side / 2, side, side);
    });
    this.marks.forEach((place, number) => this.drawMark(pen, place, "AB"[number]));
    const metres = [100, 200, 500, 1000, 2000, 5000, 10000].find((length) => (length / this.cellMetres) * this.size > 50) ?? 50000;
    const scale = document.getElementById("scale");
    scale.style.width = `${(metres / this.cellMetres) * this.size}px`;
    scale.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  drawMark(pen, place, letter) {
    const [x, y] = this.locate(place);
    Object.assign(pen, { fillStyle: "#d6264f", strokeStyle: "#fff", lineWidth: 2 });
    pen.beginPath();
    pen.arc(x, y, 12, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
    Object.assign(pen, { fillStyle: "#fff", font: "bold 14px sans-serif", textAlign: "center" });
    pen.fillText(letter, x, y + 5);
  }
}
