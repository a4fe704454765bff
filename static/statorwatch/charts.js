"use strict";

// Draws the figures of dashboard/charts/, in the one style that all of them share.
const AXIS = { gridcolor: "#edf0f4", zerolinecolor: "#c9d1dc", automargin: true, title: { standoff: 6, font: { size: 12 } } };
const AXES_PX = { across: 130, up: 75 }; // The most that axes and a colour bar take from a chart.
const POWERS = Array.from({ length: 19 }, (_, at) => at - 6);
const LOG_TICKS = {
  tickvals: POWERS,
  ticktext: POWERS.map((power) => (10 ** power).toLocaleString("en", { notation: "compact", maximumSignificantDigits: 1 })),
};
const FETCH_FAILED = "This could not be loaded. Reload the page to try again.";
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#3c4859" },
    margin: { l: 48, r: 12, t: 22, b: 30 },
    paper_bgcolor: "rgba(0,0,0,0)",
    xaxis: { ...AXIS, nticks: innerWidth < 600 ? 4 : 0 },
    yaxis: AXIS,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    annotationdefaults: { showarrow: false },
    hovermode: "closest",
    // On a touch screen, a drag should scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  },
  data: {
    scatter: [{ marker: { size: 5 } }],
    heatmap: [{
      hoverongaps: false,
      colorbar: { thickness: 8, outlinewidth: 0, xpad: 4, ypad: 0, title: { side: "right", font: { size: 11 } } },
    }],
  },
};
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["toImage", "resetScale2d"]],
};

function decode({ dtype, bdata }) {
  const bytes = Uint8Array.from(atob(bdata), (character) => character.charCodeAt(0));
  return new { u2: Uint16Array, u4: Uint32Array, f4: Float32Array, f8: Float64Array }[dtype](bytes.buffer);
}

// A heatmap arrives as its filled cells. The others stay null, and so are not painted.
// Cells smaller than a pixel are merged, since Plotly would leave some out, pulses and all.
function spread({ cells, scale, counted = "Pulses", flat, ...trace }, chart, [low, high]) {
  const { x0, dx, y0, dy } = trace;
  const [rows, columns] = cells.shape;
  const across = Math.ceil(columns / Math.max(chart.clientWidth - AXES_PX.across, 32));
  const up = Math.max(Math.ceil((high - low) / dy / (chart.clientHeight - AXES_PX.up)), 1);
  const counts = Array.from({ length: Math.ceil(rows / up) }, () => Array(Math.ceil(columns / across)).fill(null));
  const filled = decode(cells.counts);
  decode(cells.index).forEach((cell, at) => {
    counts[Math.floor(cell / columns / up)][Math.floor((cell % columns) / across)] += filled[at];
  });
  const grid = { x0: x0 + (dx * (across - 1)) / 2, dx: dx * across, y0: y0 + (dy * (up - 1)) / 2, dy: dy * up };
  const [least, most] = scale ?? [1, Math.max(10, ...counts.map((row) => Math.max(...row)))];
  const hovertemplate = `%{x:.0f}°, %{y:.3~r}<br>${counted}: %{customdata:,.4~r}<extra></extra>`;
  return { ...trace, ...grid, ...shades(counts, least, flat ? 10 : most, `${counted} per cell`), customdata: counts, hovertemplate };
}

function shades(counts, least, most, text) {
  if (document.querySelector("[name=counts]:checked")?.value === "linear") {
    return { z: counts, zmin: 0, zmax: most, colorbar: { title: { text } } };
  }
  const z = counts.map((row) => row.map((count) => count && Math.log10(count)));
  return { z, zmin: Math.log10(least), zmax: Math.log10(most), colorbar: { title: { text }, ...LOG_TICKS } };
}

const measurementUrl = (id) => `/measurements/${id}/`;

async function draw(chart, figure = chart.figure ?? JSON.parse(chart.previousElementSibling.textContent)) {
  const isNew = !chart.figure;
  const { data, layout } = (chart.figure = figure);
  const traces = data.map((trace) => (trace.cells ? spread(trace, chart, layout.yaxis.range) : trace));
  await Plotly.react(chart, traces, { ...structuredClone(layout), template: TEMPLATE }, CONFIG);
  if (isNew) listen(chart);
  chart.dataset.drawn = "";
}

function listen(chart) {
  chart.on("plotly_click", ({ points: [point] }) => {
    if (point.data.type !== "heatmap" && point.customdata) location.href = measurementUrl(point.customdata);
  });
  // A long history is drawn from its peaks, so a closer look asks for that period.
  chart.on("plotly_relayout", ({ "xaxis.range[0]": first, "xaxis.range[1]": last }) => {
    if (!first || !last || !chart.figure.layout.meta?.thinned) return;
    const period = document.getElementById("period");
    if (!period) return;
    [period.first.value, period.last.value] = [first.slice(0, 10), last.slice(0, 10)];
    period.submit();
  });
  for (const box of chart.parentElement.querySelectorAll("input[data-trace]")) {
    box.addEventListener("change", () => {
      chart.figure.data[box.dataset.trace].visible = box.checked;
      draw(chart);
    });
  }
}

// One chart a task, so that the page paints and answers between them.
async function drawAll(charts) {
  for (const chart of charts) await new Promise((resume) => setTimeout(resume)).then(() => draw(chart));
}

// One group after another, so that the server gives the first all its time.
async function fetchGroups() {
  for (const group of document.querySelectorAll("[data-fetch]")) {
    const reply = await fetchOrNull(group.dataset.fetch);
    if (reply) group.innerHTML = await reply.text();
    else group.textContent = FETCH_FAILED;
    group.removeAttribute("data-fetch");
    drawAll(group.querySelectorAll(".chart"));
  }
}

for (const choice of document.querySelectorAll("[name=counts]")) {
  choice.checked ||= choice.value === sessionStorage.counts;
  choice.addEventListener("change", () => {
    sessionStorage.counts = choice.value;
    drawAll([...document.querySelectorAll(".chart")].filter((chart) => chart.figure?.data.some((trace) => trace.cells)));
  });
}
fetchGroups();
drawAll(document.querySelectorAll(".chart"));
