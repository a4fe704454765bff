"use strict";

// Draws the figures of dashboard/charts/, in the one style that all of them share.
const AXIS = { gridcolor: "#edf0f4", zerolinecolor: "#c9d1dc", automargin: true, title: { standoff: 6, font: { size: 12 } } };
const AXES_PX = { across: 130, up: 75 }; // The most that axes and a colour bar take from a chart.
const POWERS = [...Array(13).keys()];
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#3c4859" },
    margin: { l: 48, r: 12, t: 22, b: 30 },
    paper_bgcolor: "rgba(0,0,0,0)",
    xaxis: AXIS,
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
      hovertemplate: "%{x:.0f}°, %{y:.3~r}<br>Pulses: %{customdata:,}<extra></extra>",
      colorbar: {
        thickness: 8, outlinewidth: 0, xpad: 4, ypad: 0,
        title: { text: "Pulses per cell", side: "right", font: { size: 11 } },
        tickvals: POWERS,
        ticktext: POWERS.map((power) => (10 ** power).toLocaleString("en", { notation: "compact" })),
      },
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
  return new { u2: Uint16Array, u4: Uint32Array, f8: Float64Array }[dtype](bytes.buffer);
}

// A heatmap arrives as its filled cells. The others stay null, and so are not painted.
// Cells smaller than a pixel are merged, since Plotly would leave some out, pulses and all.
function spread({ cells, ...trace }, chart, [low, high]) {
  const { x0, dx, y0, dy } = trace;
  const [rows, columns] = cells.shape;
  const across = Math.ceil(columns / Math.max(chart.clientWidth - AXES_PX.across, 32));
  const up = Math.max(Math.ceil((high - low) / dy / (chart.clientHeight - AXES_PX.up)), 1);
  const counts = Array.from({ length: Math.ceil(rows / up) }, () => Array(Math.ceil(columns / across)).fill(null));
  const filled = decode(cells.counts);
  decode(cells.index).forEach((cell, at) => {
    counts[Math.floor(cell / columns / up)][Math.floor((cell % columns) / across)] += filled[at];
  });
  const z = counts.map((row) => row.map((count) => count && Math.log10(count)));
  const grid = { x0: x0 + (dx * (across - 1)) / 2, dx: dx * across, y0: y0 + (dy * (up - 1)) / 2, dy: dy * up };
  return { zmin: 0, zmax: Math.max(1, ...z.map((row) => Math.max(...row))), ...trace, ...grid, z, customdata: counts };
}

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.previousElementSibling.textContent);
  const traces = data.map((trace) => (trace.cells ? spread(trace, chart, layout.yaxis.range) : trace));
  await Plotly.newPlot(chart, traces, { ...layout, template: TEMPLATE }, CONFIG);
  chart.on("plotly_click", ({ points: [point] }) => {
    if (point.data.type !== "heatmap" && point.customdata) location.href = `/measurements/${point.customdata}/`;
  });
  for (const box of chart.parentElement.querySelectorAll("input[data-trace]")) {
    box.addEventListener("change", () => Plotly.restyle(chart, { visible: box.checked }, [+box.dataset.trace]));
  }
  chart.dataset.drawn = "";
}

// One chart a task, so that the page paints and answers between them.
document.querySelectorAll(".chart").forEach((chart) => setTimeout(draw, 0, chart));
