// `pleach doctor`: tests each thing that a run depends on, and says how to fix what is wrong.

import { locateAgent, surveyAgents } from "../../agent/acp/locate.ts";
import { pingAgent } from "../../agent/acp/ping.ts";
import type { AgentOutcome } from "../../agent/contract/agent.ts";
import { locatePi } from "../../agent/pi/locate.ts";
import { pingPi, probePi } from "../../agent/pi/probe.ts";
import { requireTmux } from "../../agent/tmux/tmux.ts";
import { requireBubblewrap } from "../../system/sandbox/bubblewrap.ts";
import { hideSecrets } from "../../system/secrets/hide.ts";
import { toProblem, usageError } from "../../system/text/error.ts";
import { oneLine } from "../../system/text/text.ts";
import { currentBranch, openRepository, type Repository, requireGitVersion } from "../../worktrees/git/repository.ts";
import { agentOf } from "../core/model/spec.ts";
import { ghVersion } from "../github/gh.ts";
import { findAddress } from "../github/repository.ts";
import { wholeProposal } from "../init/commands.ts";
import { readProviderError } from "../jobs/attempt/outage.ts";
import { environmentRemarks, workEnvironment } from "../project/environment.ts";
import { propose } from "../project/propose.ts";
import { acpAgents, findAgent, loginHint } from "../settings/agents.ts";
import { layerSettings, type Settings } from "../settings/layers.ts";
import { readStandingSettings } from "../settings/read-plan.ts";
import { PI } from "../settings/table.ts";
import { remoteOf } from "../start/github.ts";
import { resolveTarget } from "../start/target.ts";
import { answer } from "../ui/print.ts";
import type { JsonOption } from "./select.ts";

/** A warning is about something that a run can do without. */
type Severity = "warning" | "error";

interface Diagnosis {
  name: string;
  /** `untried` is for a check, which only a run or `pleach init` tries. */
  state: "ok" | "untried" | Severity;
  detail: string;
  remedy: string | null;
}

/** Records what `look` returns, or else what it throws, with that severity. Returns whether it succeeded. */
type Examine = (name: string, severity: Severity, look: () => Promise<string> | string) => Promise<boolean>;

/** Where an agent would run. */
interface Place {
  root: string;
  env: NodeJS.ProcessEnv;
}

export default async function doctor({ json }: JsonOption): Promise<number> {
  const findings: Diagnosis[] = [];
  const examine: Examine = async (name, severity, look) => {
    try {
      findings.push({ name, state: "ok", detail: await look(), remedy: null });
      return true;
    } catch (error) {
      const { message, hints } = toProblem(error);
      findings.push({ name, state: severity, detail: message, remedy: hints.join("\n") || null });
      return false;
    }
  };

  const repo = await openRepository(".").catch(() => null);
  const root = repo?.root ?? process.cwd();
  let settings = layerSettings();
  // A Node that is too old does not get this far: bin/pleach.js reports it.
  await examine("Node", "error", () => process.version);
  await examine("git", "error", requireGitVersion);
  await examine("settings", "error", async () => {
    const layers = await readStandingSettings(root);
    settings = layerSettings(...layers);
    return layers.length > 0 ? "valid" : "none, so the defaults apply";
  });
  await examine("repository", repo ? "error" : "warning", async () => {
    // Without a repository, opening it again throws the error that says why.
    const local = { ...settings, ...(settings.pr && { separate: true, pr: false }) };
    const { branch } = await resolveTarget(repo ?? (await openRepository(".")), local);
    return `${root}, on ${branch ?? "a detached HEAD"}`;
  });
  if (repo) await examineGitHub(examine, repo, settings);
  findings.push({ name: "check", ...(await diagnoseCheck(repo, settings)) });
  for (const detail of repo ? environmentRemarks(process.env, root) : [])
    findings.push({ name: "venv", state: "warning", detail, remedy: null });

  const env = repo ? workEnvironment(process.env, root) : process.env;
  await examinePi(examine, settings, { root, env });
  if (agentOf(settings) !== PI) await examineAcpAgent(examine, settings, { root, env });
  await examine("agents", "warning", () => surveyAgents(acpAgents(settings.agents), root, env));
  await examine("tmux", settings.tmux ? "error" : "warning", () => requireTmux(process.env));
  await examine("sandbox", settings.sandbox ? "error" : "warning", requireBubblewrap);
  if (settings.cluster) {
    const { examineCluster } = await import("../cluster/examine.ts");
    await examineCluster(repo, settings, examine);
  }

  const ok = findings.every(({ state }) => state !== "error");
  const lines = findings.flatMap(({ name, state, detail, remedy }) => [
    `${state.padEnd(8)}${name.padEnd(12)}${detail}`,
    ...(remedy?.split("\n") ?? []).map((line) => " ".repeat(20) + line),
  ]);
  answer(json, { ok, findings }, lines);
  return ok ? 0 : 1;
}

async function diagnoseCheck(repo: Repository | null, { check }: Settings): Promise<Omit<Diagnosis, "name">> {
  if (check) return { state: "untried", detail: hideSecrets(check), remedy: null };
  if (check === false) return { state: "warning", detail: "turned off, so work lands unchecked", remedy: null };
  const guess = repo && (await propose(repo).then(wholeProposal, toProblem));
  if (guess && "message" in guess)
    return { state: "warning", detail: guess.message, remedy: guess.hints.join("\n") || null };
  if (guess?.check)
    return {
      state: "untried",
      detail: `none is set, so it is guessed: ${guess.check}`,
      remedy: "To try it: pleach init",
    };
  const remedy = "Have an agent propose one: pleach init --agent";
  return { state: "warning", detail: "none is set or can be guessed, so work lands unchecked", remedy };
}

/** Unless the settings ask for pull requests, only a project that is on github.com is examined for them. */
async function examineGitHub(examine: Examine, repo: Repository, settings: Settings): Promise<void> {
  const address = await findAddress(repo, await currentBranch(repo), remoteOf(settings)).catch(() => null);
  if (!settings.pr && address?.host !== "github.com") return;
  const severity = settings.pr ? "error" : "warning";
  if (!(await examine("gh", severity, ghVersion))) return;
  await examine("GitHub", severity, async () => {
    const { branch, onGitHub } = await resolveTarget(repo, { ...settings, pr: true });
    const { owner, name, remote } = onGitHub?.github ?? {};
    return `pull requests can go to ${branch} of ${owner}/${name}, through the remote ${remote}`;
  });
}

/** Pi is examined even if the settings choose another agent, since a single task may still use it. */
async function examinePi(examine: Examine, settings: Settings, { root, env }: Place): Promise<void> {
  const isChosen = agentOf(settings) === PI;
  const severity = isChosen ? severityOfAgent(settings) : "warning";
  const isInstalled = await examine("Pi", severity, () => locatePi().version);
  if (!isInstalled) return;
  const hasModel = await examine("model", severity, async () => {
    const { model, priced } = await probePi(root, env, isChosen ? settings.model : undefined);
    return `${model} has credentials${priced ? "" : ", but no prices, so a budget cannot limit it"}`;
  });
  if (hasModel && isChosen) await examineLogin(examine, settings, await pingPi(root, env, settings.model));
}

async function examineAcpAgent(examine: Examine, settings: Settings, { root, env }: Place): Promise<void> {
  const name = agentOf(settings);
  const locate = (): string => locateAgent(findAgent(name, settings.agents), root, env);
  const isInstalled = await examine(name, severityOfAgent(settings), locate);
  if (!isInstalled) return;
  const agent = findAgent(name, settings.agents);
  const located = { ...agent, argv: [locate(), ...agent.argv.slice(1)] };
  await examineLogin(examine, settings, await pingAgent(located, env, settings.model));
}

/** `ping` is how one short call to the model went. A timeout or a transient error is only a warning. */
async function examineLogin(examine: Examine, settings: Settings, ping: AgentOutcome): Promise<void> {
  const refusal = ping.kind === "failed" ? readProviderError(ping, Date.now(), loginHint(settings, settings)) : null;
  const isLasting = refusal && refusal.kind !== "transient";
  await examine("login", isLasting ? severityOfAgent(settings) : "warning", () => {
    if (ping.kind === "done") return "the model has answered one short call";
    const error = "error" in ping ? oneLine(hideSecrets(ping.error), 300) : "the model did not answer in time";
    throw usageError(refusal?.why ?? error, ...(refusal?.remedy ? [refusal.remedy] : []));
  });
}

/** On a cluster, it is the workers that need the agent and its login, and not this machine. */
function severityOfAgent({ cluster }: Settings): Severity {
  return cluster ? "warning" : "error";
}
