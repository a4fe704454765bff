import { post, watch } from "./preview.js";

const form = document.getElementById("settle");

async function fetchPreview() {
  const body = new FormData(form);
  body.set("preview", "");
  return (await post(location.href, body)).text();
}

if (document.getElementById("preview")) watch(form, fetchPreview)();
