// Each row offers every sensor, so the page holds that list once, and a row gets it when it is used.
const form = document.getElementById("move");
const selects = form.querySelectorAll("select");

function fill(select) {
  if (select.length === 1) select.append(document.getElementById(select.dataset.options).content.cloneNode(true));
}

for (const select of selects) {
  if (selects.length <= 30) fill(select);
  for (const event of ["focus", "pointerdown"]) select.addEventListener(event, () => fill(select));
}

// The server takes only so many fields.
form.addEventListener("formdata", ({ formData }) => selects.forEach(({ name, value }) => value || formData.delete(name)));
