// Ask which time is meant where a plant's clocks showed it twice. The server decides by the chosen sensor.
const DAY_MS = 86_400_000;
const question = document.querySelector("[name=occurrence]");

function isShownTwice(wallMs, timeZone) {
  const shown = (ms) => Date.parse(`${new Date(ms).toLocaleString("sv-SE", { timeZone }).replace(" ", "T")}Z`);
  const [first, second] = [wallMs - DAY_MS, wallMs + DAY_MS].map((near) => wallMs - (shown(near) - near));
  return first !== second && shown(first) === wallMs && shown(second) === wallMs;
}

for (const event of ["input", "submit"]) {
  question.form.addEventListener(event, () => {
    const wallMs = Date.parse(`${question.form.elements.measured_at.value}Z`);
    const zones = Number.isNaN(wallMs) ? [] : question.dataset.zones.split(" ");
    question.hidden = !zones.some((zone) => isShownTwice(wallMs, zone));
  });
}
