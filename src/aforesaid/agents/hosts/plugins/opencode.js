export const Aforesaid = async ({ client }) => {
  const sessionOf = async (id) => (await client.session.get({ path: { id } })).data
  show = (message) => client.tui.showToast({ body: { message, variant: "info" } })
  inBackground(() => callHook({ hook: "start" })) // Has the model loaded by the first prompt.

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      try {
        const session = await sessionOf(sessionID)
        const texts = parts.filter((part) => part.type === "text")
        const { context } = await callHook({ hook: "chat.message", session, message, parts: texts })
        if (!context) return
        const id = `prt_${message.id.slice("msg_".length)}aforesaid`
        parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text: context })
      } catch {} // A throw would fail the user's turn.
    },

    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      try {
        const part = { tool, state: { input: args, output: output.output, metadata: output.metadata } }
        const session = await sessionOf(sessionID)
        const context = await afterTool(tool, { hook: "tool.execute.after", session, part })
        if (context) output.output += `\n\n${context}`
      } catch {}
    },

    event: async ({ event }) => {
      if (event.type !== "session.idle" && event.type !== "session.compacted") return
      const id = event.properties.sessionID
      const asked = Promise.all([sessionOf(id), client.session.messages({ path: { id } })])
      asked.catch(() => {})
      inBackground(async () => {
        const [session, messages] = await asked
        const last = messages.data.findLast(({ info }) => info.role === "assistant")
        const parts = last?.parts.filter((part) => part.type === "text")
        const work = messages.data
          .filter(({ info }) => info.role === "assistant" && info.parentID === last.info.parentID)
          .map(({ info, parts }) => ({
            info: { role: info.role, parentID: info.parentID },
            parts: parts.filter((part) => part.type === "tool"),
          }))
        await callHook({ hook: event.type, session, message: last?.info, parts, work: clipped(work) })
      })
    },

    dispose: () => queue,
  }
}
