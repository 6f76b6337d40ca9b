import { spawn } from "node:child_process"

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
    .catch(() => ({}))

let queue = Promise.resolve()

/** Run work that the host does not wait for, in order. Await `queue` before the host exits. */
const inBackground = (work) => {
  queue = queue.then(work).catch(() => {})
}
