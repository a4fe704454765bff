"use strict";

const form = document.getElementById("upload");
const { files, measured_at: time, own_times: ownTimes } = form.elements;

files.addEventListener("change", () => {
  const chosen = [...files.files];
  const { mostFiles, mostBytes } = files.dataset;
  const bytes = chosen.reduce((sum, file) => sum + file.size, 0);
  let refusal = "";
  if (chosen.length > mostFiles) refusal = `Choose at most ${mostFiles} files, or put them in a ZIP.`;
  if (bytes > mostBytes) refusal = `One upload takes at most ${mostBytes / 1e6} MB. Send fewer files.`;
  files.setCustomValidity(refusal);
  const names = chosen.length > 5 ? `${chosen.length} files` : chosen.map((file) => file.name).join(", ");
  document.getElementById("chosen").textContent = refusal || names;
});

const requireTime = () => (time.required = !ownTimes.checked);
ownTimes.addEventListener("change", requireTime);
requireTime();

// The field is in the plant's time, which need not be the browser's.
document.getElementById("now").addEventListener("click", () => {
  const { sensor } = form.elements;
  if (!sensor.reportValidity()) return;
  const timeZone = JSON.parse(document.getElementById("zones").textContent)[sensor.value];
  time.value = new Date().toLocaleString("sv-SE", { timeZone }).slice(0, 16).replace(" ", "T");
});
