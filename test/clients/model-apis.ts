// Each provider's API, as far as a scripted model needs it.
//
//   isTurn, answerAside   tell a request for the agent's next move from the client's other requests, and answer those
//   toolNames             every tool that the model can find, in a conversation that has just begun
//   lastResult            the text of the newest tool result in a request
//   lastImage             the newest image in a request, in base64
//   showImage             as `call`, where the model's script has to pass an image on
//   patch                 for Codex, the events of an answer that calls its own editing tool
//   call, say             the events of an answer that calls a tool of Toolward's, or ends the conversation
//   run, read, edit       the events of an answer that does so with one of the client's own tools
//   costing               the same events, which now report this many output tokens
import { randomUUID } from "node:crypto";

const textIn = (content) =>
  typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n");

function anthropicAnswer(content_block, delta, stop_reason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model: "scripted" };
  return [
    { type: "message_start", message: { ...message, content: [], usage } },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
}

const anthropicUse = (name, input) =>
  anthropicAnswer(
    { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} },
    { type: "input_json_delta", partial_json: JSON.stringify(input) },
    "tool_use",
  );

const withField = (events, field, value) =>
  JSON.parse(JSON.stringify(events, (key, old) => (key === field ? value : old)));

export const ANTHROPIC = {
  isTurn: (_, { stream, tools }) => stream && tools?.length > 0,
  // No text has more tokens than bytes, so a result that passes this count passes the real one.
  answerAside: (url, { messages }) =>
    url.includes("/count_tokens") && { input_tokens: Buffer.byteLength(JSON.stringify(messages)) },
  // A deferred tool is hidden until a search finds it, and the manual's set-up leaves no tool that searches.
  toolNames: ({ firstRequest }) =>
    firstRequest.tools.filter((it) => !it.defer_loading).map(({ name }) => name),
  lastResult: ({ messages }) =>
    textIn(messages.flatMap(({ content }) => content).findLast(({ type }) => type === "tool_result").content),
  lastImage: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .findLast(({ type }) => type === "tool_result")
      .content.find(({ type }) => type === "image").source.data,
  call: (tool, input) => anthropicUse(`mcp__toolward__${tool}`, input),
  run: (command) => anthropicUse("Bash", { command }),
  read: (file_path) => anthropicUse("Read", { file_path }),
  edit: (file_path, old_string, new_string) => anthropicUse("Edit", { file_path, old_string, new_string }),
  costing: (events, tokens) => withField(events, "output_tokens", tokens),
  say: (text) => anthropicAnswer({ type: "text", text: "" }, { type: "text_delta", text }, "end_turn"),
};

function openAiAnswer(item) {
  const response = { id: `resp_${randomUUID()}` };
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
  return [
    { type: "response.created", response },
    { type: "response.output_item.done", item: { call_id: `call_${randomUUID()}`, ...item } },
    { type: "response.completed", response: { ...response, usage } },
  ];
}

const namesIn = (tools, prefix = "") =>
  tools.flatMap(({ name, type, tools: inner }) =>
    inner ? namesIn(inner, name.startsWith("mcp__") ? `${name}__` : "") : prefix + (name ?? type),
  );

/** For models that call each tool directly. */
export const OPENAI = {
  isTurn: (url) => url.endsWith("/responses"),
  async toolNames({ firstRequest, answer }) {
    const search = {
      type: "tool_search_call",
      execution: "client",
      arguments: { query: "toolward", limit: 50 },
    };
    return [...namesIn(firstRequest.tools), ...namesIn(JSON.parse(await answer(openAiAnswer(search))))];
  },
  lastResult({ input }) {
    const { output, tools } = input.findLast(({ type }) => type?.endsWith("_output"));
    return tools ? JSON.stringify(tools) : textIn(output);
  },
  lastImage: ({ input }) =>
    input
      .findLast(({ type }) => type?.endsWith("_output"))
      .output.find(({ type }) => type === "input_image")
      .image_url.split(",")[1],
  patch: (input) => openAiAnswer({ type: "custom_tool_call", name: "apply_patch", input }),
  costing: (events, tokens) => withField(events, "output_tokens", tokens),
  call: (name, input) =>
    openAiAnswer({
      type: "function_call",
      namespace: "mcp__toolward",
      name,
      arguments: JSON.stringify(input),
    }),
  say: (text) =>
    openAiAnswer({ type: "message", role: "assistant", content: [{ type: "output_text", text }] }),
};

const script = (code) =>
  openAiAnswer({
    type: "custom_tool_call",
    name: "exec",
    input: `// @exec: {"yield_time_ms": 120000}\n${code}`,
  });

/**
 * For models that call tools only from a script.
 * The script prints whole results, which are the likeliest to be truncated.
 */
export const OPENAI_SCRIPTS = {
  ...OPENAI,
  async toolNames({ firstRequest, answer }) {
    const printed = await answer(script("text(ALL_TOOLS.map(({ name }) => name));"));
    const direct = namesIn(firstRequest.input.flatMap(({ tools = [] }) => tools));
    return [...direct, ...JSON.parse(printed.split("\n").at(-1))];
  },
  patch: (input) => script(`text(await tools.apply_patch(${JSON.stringify(input)}));`),
  run: (cmd) => script(`text((await tools.exec_command(${JSON.stringify({ cmd })})).output);`),
  read: (path) => OPENAI_SCRIPTS.run(`cat ${path}`),
  edit: (path, from, to) =>
    OPENAI_SCRIPTS.patch(`*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch\n`),
  showImage: (tool, input) =>
    script(`image((await tools.mcp__toolward__${tool}(${JSON.stringify(input)})).content[1]);`),
  call: (tool, input) => script(`text(await tools.mcp__toolward__${tool}(${JSON.stringify(input)}));`),
};

const geminiAnswer = (part) => ({
  candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
  usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
});

const geminiUse = (name, args) => [geminiAnswer({ functionCall: { name, args } })];

export const GEMINI = {
  isTurn: (url) => url.includes(":streamGenerateContent"),
  // The client asks a small model how hard the task is, and later whether the agent is in a loop.
  answerAside: (url) =>
    url.includes(":generateContent") &&
    geminiAnswer({
      text: JSON.stringify({
        complexity_reasoning: "",
        complexity_score: 1,
        unproductive_state_analysis: "",
        unproductive_state_confidence: 0,
      }),
    }),
  toolNames: ({ firstRequest }) =>
    firstRequest.tools.flatMap((it) => it.functionDeclarations?.map(({ name }) => name) ?? Object.keys(it)),
  lastResult({ contents }) {
    const { response } = contents
      .flatMap(({ parts }) => parts)
      .findLast((it) => it.functionResponse).functionResponse;
    return response.output ?? response.error;
  },
  lastImage: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .flatMap((it) => it.functionResponse?.parts ?? it)
      .findLast((it) => it.inlineData).inlineData.data,
  call: (tool, args) => geminiUse(`mcp_toolward_${tool}`, args),
  run: (command) => geminiUse("run_shell_command", { command }),
  read: (file_path) => geminiUse("read_file", { file_path }),
  edit: (file_path, old_string, new_string) =>
    geminiUse("replace", { file_path, old_string, new_string, instruction: "Mend it." }),
  costing: (events, tokens) => withField(events, "candidatesTokenCount", tokens),
  say: (text) => [geminiAnswer({ text })],
};
