// The definitions of pleach's two tools, for Pi and for MCP.
// Both definitions are paid for in every request to the model, so together they stay under 2,800 characters.

const text = { type: "string" } as const;
const list = { type: "array", items: text } as const;

export const RUN_TOOL = {
  name: "pleach_run",
  description:
    "Run tasks in parallel, each by its own agent in its own git worktree. Their work is merged, checked, repaired if needed, and landed in this checkout. Returns a summary. Use it for parts that can be done independently, or for read-only research. An agent sees only its prompt: give the goal, the files it owns and how to verify.",
  parameters: {
    type: "object",
    required: [],
    properties: {
      tasks: {
        type: "array",
        items: {
          type: "object",
          properties: {
            id: text,
            prompt: text,
            command: { ...text, description: "A shell command, instead of a prompt" },
            after: { ...list, description: "Ids that must be merged first" },
            tools: { ...list, description: "Default: yours. read,grep,find,ls is read-only" },
            role: { ...text, description: "worker, scout, planner, reviewer, or the user's own" },
            agent: { ...text, description: "pi, claude, codex, gemini or opencode" },
            model: text,
            thinking: text,
          },
        },
      },
      check: { ...text, description: "Shell command that must pass, if the project sets none" },
      recipe: {
        ...text,
        description:
          "best-of, review, plan, map and research use the tasks' prompts. fix makes the check pass, and needs no task",
      },
      options: { type: "object", description: "Recipe options: see `pleach recipes`" },
      background: { type: "boolean", description: "Return at once" },
      review: { type: "boolean", description: "Hold each task until you accept it" },
      reviewer: { ...text, description: "A model that must approve each task" },
      fork: { type: "boolean", description: "Agents start from this conversation" },
    },
  },
} as const;

export const ACTIONS = [
  "status",
  "wait",
  "result",
  "add",
  "send",
  "stop",
  "resume",
  "land",
  "accept",
  "reject",
] as const;

export const CONTROL_TOOL = {
  name: "pleach_control",
  description:
    "Manage a pleach run. status: get its state. wait: until it ends or needs you. result: get the summary, or a task's full report (and diff, if held). add: add tasks. accept, reject: decide on a held task. send: answer or steer a task, or retry an ended one. stop: stop the run or a task, saving work. resume: continue after a stop or crash. land: land a result that is waiting.",
  parameters: {
    type: "object",
    required: ["action"],
    properties: {
      action: { type: "string", enum: ACTIONS },
      run: { ...text, description: "Default: your latest" },
      task: text,
      message: text,
      tasks: { type: "array", items: { type: "object" }, description: "As in pleach_run" },
    },
  },
} as const;
