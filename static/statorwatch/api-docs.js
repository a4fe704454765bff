"use strict";

const apiDocs = document.getElementById("api-docs");
// By default, Swagger UI would send the schema's address to a validator on the internet.
SwaggerUIBundle({ domNode: apiDocs, url: apiDocs.dataset.schema, validatorUrl: null });
