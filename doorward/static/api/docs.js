const domNode = document.getElementById("docs");

// Without `validatorUrl: null`, Swagger UI may send the schema's address to swagger.io.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null });
