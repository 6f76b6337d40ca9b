import { spawn } from "node:child_process"

const END_CHARS = 16_000 // Both ends together hold a long plan.
const MAX_WORK_CHARS = 4_000_000 // With a turn's words, within the hook's limit on an event.

/** Show the person a line. A host that has a way to do that sets it. */
let show = () => {}

/** Give an event to the hook. Resolves to its reply, or to {} on any fault. Never rejects. */
const callHook = (event) =>
  new Promise((resolve, reject) => {
    const input = JSON.stringify(event)
    const [program, ...args] = HOOK_COMMAND
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] })
    const output = []
    const timer = setTimeout(() => {
      child.kill("SIGKILL")
      reject()
    }, TIMEOUT_MS)
    child.on("error", () => (clearTimeout(timer), reject()))
    child.on("close", () => (clearTimeout(timer), resolve(Buffer.concat(output).toString())))
    child.stdout.on("data", (chunk) => output.push(chunk))
    child.stdin.on("error", () => {}) // The hook may be gone before it has read everything.
    child.stdin.end(input)
  })
    .then((reply) => JSON.parse(reply) ?? {})
    .then((reply) => {
      if (reply.notice) Promise.resolve(reply.notice).then(show).catch(() => {})
      return reply
    })
    .catch(() => ({}))

/** A tool's data with the middle cut from long texts, so that no output makes an event too large. */
const clipped = (value) => {
  const clip = (_key, text) =>
    typeof text === "string" && text.length > 2 * END_CHARS
      ? `${text.slice(0, END_CHARS)}\n[...]\n${text.slice(-END_CHARS)}`
      : text
  try {
    const json = JSON.stringify(value, clip)
    return json.length < MAX_WORK_CHARS ? JSON.parse(json) : undefined
  } catch {}
}

/** Give a finished tool call to the hook, if its tool concerns us. Resolves to a block or nothing. */
const afterTool = async (name, event) =>
  TOOLS.includes(name) ? (await callHook(clipped(event) ?? {})).context : undefined

/** The end of a turn in pi's format, which OpenClaw shares: the last message, and those before it. */
const endOf = (messages) => {
  const own = messages.slice(messages.findLastIndex(({ role }) => role === "user") + 1)
  const message = own.findLast(({ role }) => role === "assistant")
  const isWork = (one) => one.role === "toolResult" || one.stopReason === "toolUse"
  return { message, work: clipped(own.filter(isWork)) }
}

let queue = Promise.resolve()

/** Run work that the host does not wait for, in order. Await `queue` before the host exits. */
const inBackground = (work) => {
  queue = queue.then(work).catch(() => {})
}
