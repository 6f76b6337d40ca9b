const MAX_OPEN_RUNS = 1000

export default {
  id: "aforesaid",
  name: "Aforesaid",

  register(api) {
    // OpenClaw may register a plugin more than once in a process.
    const runs = (globalThis[Symbol.for("aforesaid.runs")] ??= new Map())

    const eventOf = (hook, context, details) => {
      const { commands, session, bindings = [] } = api.config ?? {}
      const groupScopes = [session, ...bindings.map((one) => one.session)].map((one) => one?.groupScope)
      return { hook, context, config: { owners: commands?.ownerAllowFrom, groupScopes }, ...details }
    }
    const call = (...parts) => callHook(eventOf(...parts))

    api.on("before_prompt_build", async (event, context) => {
      const prompt = event.currentUserMessage ?? event.prompt
      const reply = await call("before_prompt_build", context, { prompt })
      runs.set(context.runId, { prompt, context, owner: reply.owner })
      if (runs.size > MAX_OPEN_RUNS) runs.delete(runs.keys().next().value)
      if (reply.context) return { prependContext: reply.context }
    })

    api.on("agent_end", async (event, { runId }) => {
      const run = runs.get(runId)
      runs.delete(runId)
      if (run) await call("agent_end", run.context, { prompt: run.prompt, ...endOf(event.messages) })
    })

    api.registerAgentToolResultMiddleware?.(
      async ({ toolName: name, args: input, result, isError }, { runId }) => {
        const details = { name, input, result: { ...result, isError } }
        const run = runs.get(runId)
        const text = run && (await afterTool(name, eventOf("tool_result", run.context, details)))
        if (text) return { result: { ...result, content: [...result.content, { type: "text", text }] } }
      },
      { runtimes: ["openclaw"] },
    )

    api.on("after_compaction", async (_event, context) => {
      await call("after_compaction", runs.get(context.runId)?.context ?? context)
    })

    // Our MCP server opens the owner's memories, whoever is chatting.
    api.on("before_tool_call", ({ toolName }, { runId }) => {
      if (!toolName.includes("aforesaid") || runs.get(runId)?.owner) return
      return { block: true, blockReason: "Only the owner may use these memory tools, in a private chat." }
    })
  },
}
