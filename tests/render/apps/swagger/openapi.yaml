openapi: 3.0.3
info: { title: Pantry, version: "1", description: Counts what is on the shelves. }
paths:
  /jars:
    get:
      tags: [jars]
      operationId: listJars
      summary: List the jars
      description: The oldest come first.
      responses: { "200": { description: All the jars } }
    post:
      tags: [jars]
      operationId: addJar
      summary: Add a jar
      description: It goes on the top shelf.
      responses: { "201": { description: The jar was added } }
