import { homedir } from "node:os";
import { join } from "node:path";

const IN_HOME: readonly string[] = [
  // Keys and password stores.
  ".ssh",
  ".gnupg",
  ".password-store",
  ".local/share/keyrings",
  ".Xauthority",
  // Logins of git hosts, clouds and databases.
  ".netrc",
  ".git-credentials",
  ".git-credential-cache",
  ".cache/git/credential",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".terraform.d",
  ".vault-token",
  ".pgpass",
  ".my.cnf",
  // Tokens that publish packages.
  ".npmrc",
  ".pypirc",
  ".cargo/credentials",
  ".cargo/credentials.toml",
  ".gem/credentials",
  // Agents. Each gets a stand-in for its own.
  ".pi/agent",
  ".claude",
  ".claude.json",
  ".codex",
  ".gemini",
  ".local/share/opencode",
  // Whatever was ever typed, and cookies.
  ".bash_history",
  ".zsh_history",
  ".mozilla",
];

const IN_CONFIG: readonly string[] = [
  "git/credentials",
  "gh",
  "glab-cli",
  "gcloud",
  "op",
  "google-chrome",
  "chromium",
  "pleach",
];

/** These name a secret that is kept in another place than the usual one. */
const NAMING: readonly string[] = [
  "GNUPGHOME",
  "XAUTHORITY",
  "AWS_SHARED_CREDENTIALS_FILE",
  "KUBECONFIG",
  "DOCKER_CONFIG",
  "PI_CODING_AGENT_DIR",
];

/** What no sandbox shows, unless the settings ask for it. */
export function usualSecrets(): string[] {
  const config = process.env["XDG_CONFIG_HOME"] || join(homedir(), ".config");
  return [
    ...IN_HOME.map((path) => join(homedir(), path)),
    ...IN_CONFIG.map((path) => join(config, path)),
    ...NAMING.flatMap((name) => process.env[name]?.split(":") ?? []).filter((path) => path.startsWith("/")),
  ];
}
