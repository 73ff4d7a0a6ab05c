// The reasons not to take a command as a gate, whichever kind of project it is in. Users see these words.

import { SECRET } from "./expressions.ts";
import { type Call, lineOf } from "./shell.ts";
import { isLiteral } from "./words.ts";

export const PUBLISHES = "publishes or deploys";
export const REWRITES = "rewrites files";
export const NEEDS_DOCKER = "needs Docker";
export const NEEDS_SECRET = "needs a secret";
export const NEEDS_STACK = "needs a running stack";
export const NEEDS_NETWORK = "asks a service on the network";
export const DOWNLOADS = "downloads files";
export const NEEDS_BASE = "needs a pull request to compare with";
export const TOO_LONG = "is too long to follow";
export const UNREAD = "runs a task that pleach cannot read";
const OUTSIDE = "changes files outside the project";
const NEEDS_ROOT = "needs sudo";

/** Each pattern is tried on a whole call, such as `npm --tag next publish`. The first that matches gives the reason. */
const OBSTACLES: readonly [pattern: RegExp, reason: string][] = [
  [/^(sudo|doas|su|apt|apt-get|yum|dnf|apk|brew|choco|snap)( |$)/, NEEDS_ROOT],
  [
    /^(docker|docker-compose|podman|podman-compose|buildah|cross|act|super-linter|cibuildwheel|kind|minikube)( |$)/,
    NEEDS_DOCKER,
  ],
  [
    /^(npm|pnpm|yarn|bun|lerna|changeset|jsr|deno|cargo|uv|poetry|pdm|hatch|flit|maturin|vsce|ovsx|nx)( \S+)*? (publish|deploy)( |$)/,
    PUBLISHES,
  ],
  [/^(twine upload|gem push|(dotnet )?nuget push|git (\S+ )*?push|mkdocs gh-deploy|mike|cargo release)/, PUBLISHES],
  [
    /^(gulp|grunt|mage|inv|invoke|cargo (xtask|make)|python\S* setup\.py) (.* )?(deploy|publish|release|upload)\b/,
    PUBLISHES,
  ],
  [/^(mvnw?|gradlew?) (.* )?\S*(deploy|publish|release:|upload|jib|bootBuildImage|sonar)/, PUBLISHES],
  [
    /^(semantic-release|release-it|np|bumpp|standard-version|changelogen|goreleaser(?! check)|pkg-pr-new|gh-pages|surge|chromatic)( |$)/,
    PUBLISHES,
  ],
  [
    /^(gh|glab|vercel|netlify|firebase|flyctl|fly|heroku|aws|gcloud|gsutil|az|kubectl|scp|ssh|sftp|ansible-playbook|serverless|sls)( |$)/,
    PUBLISHES,
  ],
  [
    /^(wrangler|cdk|sam|terraform|tofu|pulumi|helm|docusaurus) (.* )?(deploy|publish|apply|up|upgrade|install|push)( |$)/,
    PUBLISHES,
  ],
  [
    /^(codecov|codecovcli|coveralls|goveralls|php-coveralls|sonar-scanner|sentry-cli|codeclimate-test-reporter)( |$)/,
    PUBLISHES,
  ],
  // A copy to another host, or a request that sends data.
  [/^rsync .*\S:|^curl .*(-X ?(POST|PUT|DELETE)|--upload-file|codecov| -[TFd] |--data)/, PUBLISHES],
  // A global install, or a change in the home folder or in the system's folders.
  [/^(npm|pnpm|yarn) (.* )?(-g|--global|global|link)( |$)|^(rm|cp|mv|ln) (.* )?["']?(~|\$\{?HOME)/, OUTSIDE],
  [/^(rm|cp|mv|ln|install) .* \/(usr|opt|etc)\/\S*$/, OUTSIDE],
  [
    /^(automd|doctoc|lint-staged|go generate|go get|cargo (fix|update)|git (commit|checkout|restore|reset|clean|stash|apply))( |$)/,
    REWRITES,
  ],
  [/^(sed|perl) (.* )?-\w*i|^(npm|pnpm|yarn) (version|update|upgrade) /, REWRITES],
  [/ --(fix|write|update-?[sS]napshots?|snapshot-update|bless)( |$)/, REWRITES],
  [/^(curl|wget) /, DOWNLOADS],
  [/ --watch(All)?( |$|=true)|^(nodemon|vite dev|next (dev|start))( |$)/, "never ends"],
  [/^(playwright test|cypress run|wdio|nightwatch|start-server-and-test|start-test|wait-on|lhci)( |$)/, NEEDS_STACK],
  [/ --?tags[ =]\S*(integration|e2e|acceptance)/, NEEDS_STACK],
  [/^(manage\.py|python[\d.]* manage\.py) (migrate|runserver)|^alembic upgrade/, NEEDS_STACK],
  [
    /^((npm|pnpm|yarn|composer|cargo|bundle) audit|pip-audit|bundler?-audit|govulncheck|snyk|lychee)( |$)/,
    NEEDS_NETWORK,
  ],
];

/** `$NPM_TOKEN` or `${DB_PASSWORD}`. GitHub's own token only raises a rate limit. */
const SECRET_VARIABLE = /\$\{?(?!GITHUB_|GH_)\w*(TOKEN|SECRET|PASSWORD|API_KEY)\b/;

export function obstacleOf(call: Call): string | undefined {
  if (call.isTooLong) return TOO_LONG;
  const line = lineOf(call);
  const usesSecret = line.includes(SECRET) || SECRET_VARIABLE.test(line);
  const subject = programInVariable(call) ?? line;
  const obstacle = OBSTACLES.find(([pattern]) => pattern.test(subject))?.[1];
  // Tests may download or rewrite files, so those obstacles must not hide a secret.
  return usesSecret && !isSevere(obstacle) ? NEEDS_SECRET : obstacle;
}

/** The programs whose operands are texts or paths, which may well be `deploy`. */
const TAKES_ANY_WORD = /^(echo|printf|cd|pushd|mkdir|rm|rimraf|cp|mv|ls|cat|touch|grep|find|test|for|case|which) /;
const PUBLISHING_SUBCOMMAND = /^\S+( [a-z][\w-]*){0,2} ([\w-]+:)?(deploy|publish|push|upload)(:\S+)?( |$)/;
const PUBLISHING_PROGRAM = /^([\w.]+-)*(deploy|publish)(-[\w.]+)*( |$)/;

/** No list has every tool that publishes. So an unknown program is taken at its word, as in `amplify publish` or `ftp-deploy`. */
export function obstacleOfUnknown(call: Call): string | undefined {
  const line = lineOf(call);
  const saysSo = PUBLISHING_PROGRAM.test(line) || (PUBLISHING_SUBCOMMAND.test(line) && !TAKES_ANY_WORD.test(line));
  const listed = obstacleOf(call);
  return saysSo && !isSevere(listed) ? PUBLISHES : listed;
}

/** A program that is only known at run time is judged by its name, as in `$SUDO` or `$(which docker)`. */
function programInVariable({ words: [program = ""] }: Call): string | undefined {
  if (isLiteral(program)) return undefined;
  const withoutPath = program.replace(/[)}"]\/.*/, "");
  return /sudo|docker|podman/i.exec(withoutPath)?.[0].toLowerCase();
}

/** Whether the command could do harm beyond the worktree. */
export function isSevere(obstacle: string | undefined): boolean {
  return obstacle === PUBLISHES || obstacle === NEEDS_DOCKER || obstacle === NEEDS_ROOT;
}
