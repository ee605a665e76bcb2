// Plays the job in the file that is named, with the TypeScript SDK, and prints what each step got.
import { readFileSync } from "node:fs";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import * as types from "@modelcontextprotocol/sdk/types.js";

const { spec, steps, answers } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const capabilities = { elicitation: { form: {}, url: {} }, sampling: {}, roots: {} };
const client = new Client({ name: "typescript-client", version: "1" }, { capabilities });
const transport = spec.url
  ? new StreamableHTTPClientTransport(new URL(spec.url), { requestInit: { headers: spec.headers } })
  : new StdioClientTransport({ ...spec, stderr: "ignore" });

let heard = [];
const note = ({ method, params: { _meta, progressToken, ...params } = {} }) =>
  heard.push({ method, params });

for (const question of ["Elicit", "CreateMessage", "ListRoots"]) {
  client.setRequestHandler(types[`${question}RequestSchema`], (request) => {
    note(request);
    return answers[request.method];
  });
}
client.setNotificationHandler(types.LoggingMessageNotificationSchema, note);
// Unlike `onprogress`, this also gets a notice that arrives in one read with the result.
client.setNotificationHandler(types.ProgressNotificationSchema, note);

const senders = {
  "tools/list": (params) => client.listTools(params),
  "tools/call": (params) => client.callTool({ ...params, _meta: { progressToken: "step" } }),
  "prompts/list": (params) => client.listPrompts(params),
  "prompts/get": (params) => client.getPrompt(params),
  "resources/list": (params) => client.listResources(params),
  "resources/templates/list": (params) => client.listResourceTemplates(params),
  "resources/read": (params) => client.readResource(params),
  "completion/complete": (params) => client.complete(params),
};

await client.connect(transport);
const outcomes = [];
for (const [method, params] of steps) {
  heard = [];
  const last = await senders[method](params).then(
    (result) => ({ result }),
    ({ code, message, data }) => ({ error: { code, message, data } }),
  );
  outcomes.push([...heard, last]);
}
await client.close();
console.log(JSON.stringify(outcomes));
