// The reference, drawn from the OpenAPI document.

import { h } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const inline = (text = "") => text.split("`").map((piece, n) => n % 2 ? h("code", {}, piece) : piece);

const prose = (text = "") => text.split("\n\n").map((block) => block.startsWith("- ") ?
  h("ul", {}, block.slice(2).split("\n- ").map((item) => h("li", {}, inline(item)))) :
  h("p", {}, inline(block)));

function type(schema) {
  const name = schema.$ref?.split("/").at(-1);
  if (name) return h("a", { href: `#${name}` }, name);
  if (schema.anyOf) return schema.anyOf.map((each, n) => [n > 0 && " or ", type(each)]);
  if (schema.enum) return schema.enum.join(", ");
  if (schema.items) return ["list of ", type(schema.items)];
  if (schema.additionalProperties) return ["map of ", type(schema.additionalProperties)];
  return schema.format === "binary" ? "file" : schema.type;
}

const table = (rows) => rows.length > 0 && h("table", {}, h("tbody", {}, rows.map(([name, ...cells]) =>
  h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell))))));

const field = (name, schema, required) => [
  h("code", {}, name),
  [type(schema), required && ", required"],
  [inline(schema.description), ![undefined, ""].includes(schema.default) && ` Default: ${schema.default}.`],
];

const fields = ({ properties = {}, required = [] }) =>
  table(Object.entries(properties).map(([name, own]) => field(name, own, required.includes(name))));

function operation(path, method, { description, parameters = [], requestBody, responses }) {
  return h("section", { class: "card" },
    h("h2", {}, h("span", { class: "tag" }, method.toUpperCase()), path),
    prose(description),
    parameters.length > 0 && h("h3", {}, "Query"),
    table(parameters.map((each) => field(each.name, each.schema, each.required))),
    Object.entries(requestBody?.content ?? {}).map(([kind, { schema }]) =>
      [h("h3", {}, `Body, as ${kind}`), schema.$ref ? type(schema) : [prose(schema.description), fields(schema)]]),
    h("h3", {}, "Answers"),
    table(Object.entries(responses).map(([status, { description, content }]) =>
      [status, type(Object.values(content)[0].schema), status !== "200" && inline(description)])));
}

document.getElementById("reference").append(
  h("section", { class: "card" }, prose(api.info.description)),
  ...Object.entries(api.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, each]) => operation(path, method, each))),
  ...Object.entries(api.components.schemas).map(([name, schema]) =>
    h("section", { class: "card", id: name }, h("h2", {}, name), prose(schema.description), fields(schema))));
