// Written by `friendpack hooks install`. `friendpack hooks remove --agent opencode` takes it out.
import { execFile } from "node:child_process"

const call = (event, given) =>
  new Promise((done) => {
    const hook = execFile(PROGRAM, ["opencode", event], (error, output) => {
      try {
        done(JSON.parse(output))
      } catch {
        done({})
      }
    })
    hook.stdin?.on("error", () => {})
    hook.stdin?.end(JSON.stringify(given))
  })

export const Friendpack = async ({ directory, client }) => {
  const turn = async (event, prompt) => {
    const { systemMessage: message } = await call(event, { cwd: directory, prompt })
    if (message) client?.tui?.showToast({ body: { message, variant: "warning" } })?.catch(() => {})
  }
  return {
    "chat.message": (input, output) =>
      turn("prompt", output.parts.map((part) => part.text ?? "").join(" ")),
    event: async ({ event }) => {
      if (event.type === "session.idle") await turn("stop", "")
    },
    "tool.execute.before": async (input, output) => {
      if (typeof output.args?.command !== "string") return
      const answer = await call("shell", { cwd: directory, tool_input: output.args })
      if (answer.permissionDecision) throw new Error(answer.permissionDecisionReason)
    },
  }
}
