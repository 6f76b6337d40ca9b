export const name = "aforesaid"

export function apply(ctx) {
  const lastAnswers = new Map()
  const toolEvents = new Map()
  const asMessage = (text) => ({
    id: crypto.randomUUID(),
    role: "user",
    source: { kind: name },
    content: [{ type: "text", text }],
  })

  ctx.on("agent/pre-step", async ({ agent, turn }, next) => {
    const decision = await next()
    try {
      if (decision.kind !== "enter" || !decision.messages.length) return decision
      const { header } = agent.session
      const { context } = await callHook({ hook: "agent/pre-step", header, turn, messages: decision.messages })
      if (!context) return decision
      return { ...decision, messages: [...decision.messages, asMessage(context)] }
    } catch {
      return decision // A throw would fail the user's turn.
    }
  })

  ctx.on("tools/post-execute", async ({ agent, name, arguments: input }, { content, isError }, next) => {
    const decision = await next()
    const [call, result] = [{ name, arguments: input }, { content, isError }]
    const context = await afterTool(name, { hook: "tools/post-execute", header: agent?.session?.header, call, result })
    if (!context) return decision
    return { ...decision, additionalContexts: [...(decision.additionalContexts ?? []), asMessage(context)] }
  })

  ctx.on("session/event", ({ header }, { type, time, data }) => {
    if (type === "assistant/message") lastAnswers.set(header.id, data?.message)
    if (type.startsWith("tool/")) toolEvents.set(header.id, [...(toolEvents.get(header.id) ?? []), { type, time, data }])
    if (type !== "turn/end") return
    const [message, work] = [lastAnswers.get(header.id), clipped(toolEvents.get(header.id))]
    lastAnswers.delete(header.id)
    toolEvents.delete(header.id)
    inBackground(() => callHook({ hook: type, header, turn: data.turn, reason: data.reason, message, work }))
  })

  ctx.effect(() => () => queue)
}
