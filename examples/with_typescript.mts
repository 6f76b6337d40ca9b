// Memory in a TypeScript program, through mem0's own client and `aforesaid serve`:
//
//   npm install mem0ai
//   AFORESAID_URL=http://127.0.0.1:8787 AFORESAID_KEY=mk_... MEM0_TELEMETRY=false \
//     node with_typescript.mts
import { MemoryClient } from "mem0ai"

const memory = new MemoryClient({
  host: process.env.AFORESAID_URL,
  apiKey: process.env.AFORESAID_KEY!,
})

// After a turn, store what was said.
await memory.add(
  [
    { role: "user", content: "I am allergic to peanuts." },
    { role: "assistant", content: "Noted. I will leave them out of every recipe." },
  ],
  { userId: "ann", runId: "monday" },
)

// Before the next, in any session, fetch what bears on it for the model's prompt.
const { results } = await memory.search("What is Ann allergic to?", {
  filters: { user_id: "ann" },
  topK: 1,
})
for (const found of results) console.log(found.memory)
