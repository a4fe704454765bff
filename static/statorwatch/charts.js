"use strict";

// Draws the figures of dashboard/charts/, in the one style that all of them share.
const AXIS = { gridcolor: "#edf0f4", zerolinecolor: "#c9d1dc", automargin: true, title: { standoff: 6, font: { size: 12 } } };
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
      colorbar: { thickness: 8, outlinewidth: 0, xpad: 4, ypad: 0, title: { font: { size: 11 } } },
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
function spread({ cells, ...trace }) {
  if (!cells) return trace;
  const [rows, columns] = cells.shape;
  const empty = () => Array.from({ length: rows }, () => Array(columns).fill(null));
  const [z, customdata, counts] = [empty(), empty(), decode(cells.counts)];
  decode(cells.index).forEach((cell, at) => {
    const [row, column] = [Math.floor(cell / columns), cell % columns];
    z[row][column] = Math.log10(counts[at]);
    customdata[row][column] = counts[at];
  });
  return { ...trace, z, customdata };
}

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.previousElementSibling.textContent);
  await Plotly.newPlot(chart, data.map(spread), { ...layout, template: TEMPLATE }, CONFIG);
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
