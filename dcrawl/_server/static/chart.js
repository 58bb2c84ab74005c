// Pages a second over time. The drawing is stretched to its box, so its labels are plain HTML.

import { el, patch } from "./dom.js";
import { clock, date, duration, rate } from "./format.js";
import { card, empty, hasEnded } from "./parts.js";

const HEARTBEAT_SECONDS = 2; // between two heartbeats of a worker
const DAY_SECONDS = 86_400;
const ROUND = [1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10, 12];

export function chart() {
  const [readout, plot] = [el("span.muted"), el("div.chart")];
  let series = { began: 0, step: 1, rates: [] };
  let pointer = null; // from 0 to 1, while it is over the drawing

  function onpointermove({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    pointer = Math.min(1, Math.max(0, (clientX - left) / width));
    draw();
  }

  function onpointerleave() {
    pointer = null;
    draw();
  }

  function draw() {
    const { began, step } = series;
    if (!series.rates.some(Boolean)) return patch(plot, empty("No page has finished yet."));
    const rates = series.rates.length > 1 ? series.rates : [...series.rates, ...series.rates];
    const [last, peak] = [rates.length - 1, Math.max(...rates)];
    const top = roundUp(peak);
    const points = rates.map((pace, x) => `${x},${(100 - (100 * pace) / top).toFixed(1)}`);
    const line = `M${points.join("L")}`;
    const at = pointer === null ? null : Math.round(pointer * last);
    const named = last * step < DAY_SECONDS ? clock : (unixTime) => date(unixTime * 1000);
    const timeAt = (index) => named(began + index * step);

    patch(readout,
      at === null ? `Peak ${rate(peak)}` : `${rate(rates[at])} at ${timeAt(at)}`,
      step > HEARTBEAT_SECONDS && `, averaged over ${duration(step)}`);
    const box = { viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none", role: "img" };
    patch(plot,
      el("div.y", [top, top / 2, 0].map((value) => el("span", rate(value)))),
      el("svg", { ...box, "aria-label": `At most ${rate(peak)}`, onpointermove, onpointerleave },
        el("path.grid", { d: `M0,0H${last}M0,50H${last}M0,100H${last}` }),
        el("path.area", { d: `${line}V100H0Z` }),
        el("path.line", { d: line }),
        at !== null && el("path.mark", { d: `M${at},0V100` })),
      el("div.x", [0, last / 2, last].map((index) => el("span", timeAt(index)))));
  }

  function show(activity, status) {
    // Steps that are not over, or not yet reported by every worker, would always look like a fall.
    const open = hasEnded(status) ? 1 : 1 + Math.ceil(HEARTBEAT_SECONDS / activity.step);
    const settled = activity.rates.slice(0, -open);
    series = { ...activity, rates: settled.some(Boolean) ? settled : activity.rates };
    draw();
  }

  return { node: card("Pages a second", readout, plot), show };
}

/** Rounds up to a number whose half is round too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ROUND.find((times) => times * unit > value * 1.05);
}
