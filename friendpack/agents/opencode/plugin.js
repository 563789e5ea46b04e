// Written by `friendpack hooks install`. `friendpack hooks remove --agent opencode` takes it out.
import { execFile } from "node:child_process"

const TURN_ENDS = /^session\.execution\.(succeeded|failed|interrupted)$/
const TOAST_MILLISECONDS = 20000
const AFTER_OWN_TOAST_MILLISECONDS = 500

// A hook that is gone, fails or prints nothing gives an empty answer, and opencode goes on.
async function call(event, payload) {
  try {
    const output = await new Promise((resolve) => {
      const hook = execFile(PROGRAM, ["opencode", event], (error, output) => resolve(output))
      hook.stdin?.on("error", () => {})
      hook.stdin?.end(JSON.stringify(payload))
    })
    return JSON.parse(output) ?? {}
  } catch {
    return {}
  }
}

// The hook finds the call's `workdir` in its input. In both versions, a throw blocks the call.
async function beforeTool(payload, tell) {
  const answer = await call("tool", payload)
  tell(answer)
  if (answer.permissionDecision) throw new Error(answer.permissionDecisionReason)
}

function toolCall(cwd, session_id, tool_use_id, tool_name, tool_input) {
  return { cwd, session_id, tool_use_id, tool_name, tool_input }
}

// Version 1.
async function server({ directory, client }) {
  function toast({ systemMessage: message }) {
    const body = { message, variant: "warning", duration: TOAST_MILLISECONDS }
    if (message) client?.tui?.showToast({ body })?.catch(() => {})
  }
  async function turn(event, session_id, prompt) {
    const answer = await call(event, { cwd: directory, session_id, prompt, takes_answer: true })
    toast(answer)
    return answer
  }
  // Only a throw keeps a prompt from the model. opencode hides its message and shows "Failed to
  // send prompt", which a later toast replaces. `opencode run` has no toasts.
  function answerPrompt(words) {
    if (process.argv.includes("run")) console.error(words)
    else setTimeout(() => toast({ systemMessage: words }), AFTER_OWN_TOAST_MILLISECONDS)
    throw new Error(words)
  }
  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const answer = await turn("prompt", sessionID, parts.map((part) => part.text ?? "").join(" "))
      if (answer.decision) answerPrompt(answer.reason)
      if (answer.news && parts.length) {
        // Parts are sorted by id. The model reads a synthetic one, and the user is not shown it.
        const { id, messageID } = parts.at(-1)
        const text = answer.news
        parts.push({ id: `${id}0`, messageID, sessionID, type: "text", text, synthetic: true })
      }
    },
    event: async ({ event }) => {
      if (event.type === "session.idle") await turn("stop", event.properties?.sessionID, "")
    },
    "tool.execute.before": (input, output) =>
      beforeTool(toolCall(directory, input.sessionID, input.callID, input.tool, output.args), toast),
    "tool.execute.after": async ({ sessionID, callID, tool, args }) => {
      toast(await call("done", toolCall(directory, sessionID, callID, tool, args)))
    },
  }
}

// Version 2. Version 1 calls this too, but without the hooks.
async function setup(context) {
  if (!context.tool?.hook || !context.session?.hook) return
  const cwd = context.location.directory
  // One service runs a copy of this plugin for each folder, and each may hear of all sessions.
  const ownSessions = new Set()
  const unloaded = new AbortController()

  // This version gives a plugin no way to show the user a message, so the model finds it at the
  // end of a tool's result.
  const untold = []
  function keep({ additionalContext }) {
    if (additionalContext) untold.push(additionalContext)
  }
  function addUntoldTo(result) {
    if (!untold.length) return
    if (typeof result?.content === "string") result.content += "\n\n" + untold.splice(0).join("\n")
    else if (Array.isArray(result?.content))
      result.content = [...result.content, { type: "text", text: untold.splice(0).join("\n") }]
  }
  const turn = (event, session_id, prompt) =>
    call(event, { cwd, session_id, prompt, shows_messages: false })

  async function watchTurnEnds() {
    for await (const { type, data } of context.event.subscribe({ signal: unloaded.signal })) {
      if (unloaded.signal.aborted) return
      if (TURN_ENDS.test(type) && ownSessions.has(data.sessionID)) turn("stop", data.sessionID, "")
    }
  }

  await context.tool.hook("execute.before", ({ sessionID, id, tool, input }) => {
    ownSessions.add(sessionID)
    return beforeTool(toolCall(cwd, sessionID, id, tool, input), keep)
  })
  await context.tool.hook("execute.after", async ({ sessionID, id, tool, input, result }) => {
    keep(await call("done", toolCall(cwd, sessionID, id, tool, input)))
    addUntoldTo(result)
  })
  await context.session.hook("prompt", async ({ sessionID, prompt }) => {
    ownSessions.add(sessionID)
    const answer = await turn("prompt", sessionID, prompt.text)
    // A throw keeps the prompt from the model. The user sees only that the request failed.
    if (answer.decision) throw new Error(answer.reason)
    if (answer.news) prompt.text += `\n\n${answer.news}`
  })
  watchTurnEnds().catch(() => {})
  return () => unloaded.abort()
}

export default { id: "friendpack", server, setup }
