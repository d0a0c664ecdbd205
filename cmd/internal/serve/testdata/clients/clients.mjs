// Usage: node clients.mjs URL
// Calls a model server with the makers' SDKs, each time under a key named for the case, and prints what came back.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const url = process.argv[2];
const messages = [{ role: "user", content: "ask ".repeat(10) }];

const apis = {
  chat: {
    call: (apiKey, more) => new OpenAI({ apiKey, baseURL: url + "/v1" }).chat.completions.create({ messages, ...more }),
    whole: (answer) => answer.choices[0].message.content,
    part: (chunk) => chunk.choices[0].delta.content, // throws at a chunk that has only the usage
  },
  responses: {
    call: (apiKey, more) => new OpenAI({ apiKey, baseURL: url + "/v1" }).responses.create({ input: messages, ...more }),
    whole: (answer) => answer.output_text,
    part: (event) => event.delta,
  },
  anthropic: {
    call: (apiKey, more) => new Anthropic({ apiKey, baseURL: url }).messages.create({ messages, max_tokens: 500, ...more }),
    whole: (answer) => answer.content[0].text,
    part: (event) => event.delta?.text,
  },
};

async function read(api, key, model) {
  let text = "";
  for await (const event of await api.call(key, { model, stream: true })) {
    text += api.part(event) ?? "";
    if (text && model === "slow") break;
  }
  return text;
}

const cases = {
  whole: async (api, key) => api.whole(await api.call(key, { model: "big" })),
  streamed: (api, key) => read(api, key, "big"),
  cancelled: (api, key) => read(api, key, "slow"),
  spent: async (api, key) => {
    for (let i = 0; i < 20; i++) await api.call(key, { model: "big" });
  },
  unknown: (api, key) => api.call(key, { model: "big" }),
};

for (const [name, api] of Object.entries(apis)) {
  for (const [kind, run] of Object.entries(cases)) {
    const describe = (e) => `${e.constructor.name} ${e.code ?? e.error?.error?.code}`;
    console.log(`${name}-${kind}`, await run(api, `sk-${name}-${kind}`).catch(describe));
  }
}
