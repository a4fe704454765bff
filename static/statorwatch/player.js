"use strict";

// Plays a sensor's patterns. Needs charts.js.
const FRAME_MS = 350;

async function startPlayer(player) {
  const [status, screen, slider, button] = ["[role=status]", ".screen", "[type=range]", "button"].map((each) => player.querySelector(each));
  const reply = await fetchOrNull(player.dataset.frames);
  const { frames, thinned } = reply ? await reply.json() : {};
  if (!frames?.length) {
    status.textContent = frames ? "No analysed pattern in this period." : FETCH_FAILED;
    return;
  }
  status.remove();
  for (const part of player.children) part.hidden = false;
  player.querySelector("#thinned").hidden = !thinned;
  screen.classList.add("chart");
  slider.value = slider.max = frames.length - 1;

  function show() {
    const frame = { ...frames[slider.value], place: `${+slider.value + 1} of ${frames.length}` };
    for (const field of player.querySelectorAll("[data-field]")) field.textContent = frame[field.dataset.field];
    player.querySelector("h2 a").href = measurementUrl(frame.id);
    slider.setAttribute("aria-valuetext", frame.time);
    return draw(screen, frame.figure);
  }

  let timer = null;
  function pause() {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  }
  function advance() {
    slider.value = (+slider.value + 1) % frames.length;
    show();
    if (slider.value === slider.max) pause();
  }
  button.addEventListener("click", () => {
    if (timer) return pause();
    button.textContent = "Pause";
    timer = setInterval(advance, FRAME_MS);
    advance();
  });
  slider.addEventListener("input", () => (pause(), show()));
  await show();
}

const player = document.getElementById("player");
startPlayer(player).finally(() => player.removeAttribute("data-frames"));
