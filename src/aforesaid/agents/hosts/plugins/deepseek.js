export const name = "aforesaid"

export function apply(ctx) {
  const lastAnswers = new Map()

  ctx.on("agent/pre-step", async ({ agent, turn }, next) => {
    const decision = await next()
    try {
      if (decision.kind !== "enter" || !decision.messages.length) return decision
      const { header } = agent.session
      const { context } = await callHook({ hook: "agent/pre-step", header, turn, messages: decision.messages })
      if (!context) return decision
      const content = [{ type: "text", text: context }]
      const memory = { id: crypto.randomUUID(), role: "user", source: { kind: name }, content }
      return { ...decision, messages: [...decision.messages, memory] }
    } catch {
      return decision // A throw would fail the user's turn.
    }
  })

  ctx.on("session/event", ({ header }, { type, data }) => {
    if (type === "assistant/message") lastAnswers.set(header.id, data?.message)
    if (type !== "turn/end") return
    const message = lastAnswers.get(header.id)
    lastAnswers.delete(header.id)
    inBackground(() => callHook({ hook: type, header, turn: data.turn, reason: data.reason, message }))
  })

  ctx.effect(() => () => queue)
}
