/** One of pleach's commands. An argument in capitals, such as ANSWER, is for the user to fill in. */
export interface Action {
  command: LookCommand | TaskCommand | RunCommand;
  args: string[];
}

type LookCommand = "diff" | "logs" | "attach";
type TaskCommand = "send" | "done" | "accept" | "reject" | "retry";
type RunCommand = "merge" | "resume" | "land" | "undo";
