// Ten steps of viridis, from near to far.
export const COLOURS = [
  "#fde725", "#b5de2b", "#6ece58", "#35b779", "#1f9e89",
  "#26828e", "#31688e", "#3e4989", "#482878", "#440154",
];

// Round minutes, such that seven in ten of these seconds fall in the first seven steps.
export function chooseStep(seconds) {
  const most = [...seconds].sort((a, b) => a - b)[Math.floor(0.7 * seconds.length)] / 60;
  return [1, 2, 3, 4, 5, 6, 8, 10, 15, 30].find((step) => 7 * step >= most) ?? 60;
}

export function rankOf(seconds, step) {
  return Math.min(Math.floor(seconds / 60 / step), COLOURS.length - 1);
}

export function minutes(seconds) {
  return (seconds / 60).toFixed(seconds < 570 ? 1 : 0);
}
