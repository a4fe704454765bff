"use strict";

// "Try it out" would fill each field of a form with "string" or 0, and so send a load of 0 MW.
function withEmptyForms(spec) {
  for (const operation of Object.values(spec.paths).flatMap(Object.values)) {
    for (const { schema } of Object.values(operation.requestBody?.content ?? {})) {
      for (const field of Object.values(schema.properties ?? {})) {
        if (field.type !== "array") field.examples = [field.default ?? ""];
      }
    }
  }
  return spec;
}

const apiDocs = document.getElementById("api-docs");
fetch(apiDocs.dataset.schema)
  .then((answer) => answer.json())
  // By default, Swagger UI would send the schema's address to a validator on the internet.
  .then((spec) => SwaggerUIBundle({ domNode: apiDocs, spec: withEmptyForms(spec), validatorUrl: null }));
