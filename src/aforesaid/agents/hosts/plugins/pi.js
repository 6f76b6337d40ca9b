export default (pi) => {
  let prompt
  const eventOf = (hook, { cwd, sessionManager }, details) => {
    const session = { id: sessionManager.getSessionId(), file: sessionManager.getSessionFile() }
    return { hook, cwd, session, ...details }
  }

  let source
  pi.on("input", (event) => void (source = event.source))
  pi.on("session_start", (_event, { ui }) => {
    show = (message) => ui.notify(message, "info")
    inBackground(() => callHook({ hook: "start" }))
  })
  pi.on("session_compact", async (_event, ctx) => void (await callHook(eventOf("session_compact", ctx))))

  pi.on("before_agent_start", async (event, ctx) => {
    prompt = source === "extension" ? "" : event.prompt
    const { context } = await callHook(eventOf("before_agent_start", ctx, { prompt }))
    if (context) return { message: { customType: "aforesaid", content: context, display: false } }
  })

  pi.on("tool_result", async ({ toolName: name, input, content, isError }, ctx) => {
    const text = await afterTool(name, eventOf("tool_result", ctx, { name, input, result: { content, isError } }))
    if (text) return { content: [...content, { type: "text", text }] }
  })

  pi.on("agent_end", async ({ messages }, ctx) => {
    // A run goes on with the prompts that were typed while it ran.
    const starts = messages.flatMap(({ role }, at) => (role === "user" ? [at] : []))
    for (const [number, start] of (starts.length ? starts : [0]).entries()) {
      const asked = number ? messages[start].content : prompt
      await callHook(eventOf("agent_end", ctx, { prompt: asked, ...endOf(messages.slice(start, starts[number + 1])) }))
    }
  })
}
