// Holds every answer that a test gets to the API's description.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv/dist/2020.js";

export const description = JSON.parse(readFileSync(new URL("../../daemon/http/openapi.json", import.meta.url)));

const ajv = new Ajv({ strict: false, validateSchema: false, code: { optimize: false } });
ajv.addSchema(description, "api");

/** [{method, path, roles}] for every route. */
export const operations = Object.entries(description.paths).flatMap(([path, item]) =>
  Object.keys(item)
    .filter((key) => key !== "parameters")
    .map((key) => ({
      method: key.toUpperCase(),
      path,
      pattern: new RegExp(`^${path.replace(/\{\w+\}/g, "[^/]+")}$`),
      roles: item[key]["x-roles"],
      responses: item[key].responses,
    })),
);

const pointer = (...keys) => keys.map((key) => encodeURIComponent(String(key).replaceAll("/", "~1"))).join("/");

export function checkAnswer(method, url, { status, headers, body }) {
  const operation = operations.find((each) => each.method === method && each.pattern.test(url.split("?")[0]));
  const type = headers.get("content-type")?.split(";")[0];
  const described = operation?.responses[status];
  const what = `${method} ${url} answered ${status} with ${type}`;
  let schema = "components/schemas/Problem";
  if (described) {
    assert.ok(type ? described.content?.[type] : !described.content, what);
    schema = pointer("paths", operation.path, method.toLowerCase(), "responses", status, "content", type, "schema");
  } else if (method !== "HEAD") {
    assert.ok(status >= 400 && type === "application/problem+json", what);
  }
  if (typeof body !== "object") return;
  const validate = ajv.getSchema(`api#/${schema}`);
  assert.ok(validate(body), `${what}: ${JSON.stringify(validate.errors?.[0])}`);
}
