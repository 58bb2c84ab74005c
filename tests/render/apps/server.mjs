// Serves a built app and the GraphQL API of the tea shop, and prints its URL: FOLDER TEAS.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import { buildSchema, graphql } from "graphql";

const [folder, teas] = process.argv.slice(2);
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
const PREFLIGHT = {
  "Access-Control-Allow-Origin": "*",
  "Access-Control-Allow-Headers": "*",
  "Access-Control-Max-Age": "3600",
};

const schema = buildSchema(`
  type Tea { id: Int!, name: String!, notes: [String!]!, blends: [Tea!]! }
  type Query { tea(id: Int!): Tea }`);
const tea = ({ id }) => ({
  id,
  name: `Tea ${id}`,
  notes: Array.from({ length: 12 }, (_, n) => `Steep tea ${id} for ${n + 1} minutes. `.repeat(6)),
  blends: () => {
    const ids = Array.from({ length: 10 }, (_, n) => id * 10 + n + 1);
    return ids.filter((id) => id < teas).map((id) => tea({ id }));
  },
});

async function answer(request, response) {
  const { pathname } = new URL(request.url, "http://any");
  const send = (type, body) => response.setHeader("Content-Type", type).end(body);
  if (request.method === "OPTIONS") return response.writeHead(204, PREFLIGHT).end();
  if (pathname === "/graphql") {
    const { query: source, variables: variableValues } = await json(request);
    const result = await graphql({ schema, source, variableValues, rootValue: { tea } });
    return send("application/json", JSON.stringify(result));
  }
  const name = extname(pathname) ? pathname : "index.html";
  const body = await readFile(join(folder, name)).catch(() => null);
  if (!body) return response.writeHead(404).end();
  if (name === "index.html") return send("text/html", String(body).replaceAll("/CDN/", cdn));
  response.setHeader("Access-Control-Allow-Origin", "*");
  response.setHeader("Cache-Control", "max-age=3600");
  send(TYPES[extname(name)] ?? "text/plain", body);
}

function listen(host) {
  const server = createServer(answer);
  const url = () => `http://${host}:${server.address().port}/`;
  return new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(url())));
}

const cdn = await listen("localhost");
console.log(await listen("127.0.0.1"));
