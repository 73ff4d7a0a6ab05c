// The style sheet of the HTML report, with a part for each file that draws.

const PAGE = `
:root { color-scheme: light dark; --text: #1f2328; --dim: #59636e; --back: #fff; --box: #f6f8fa; --line: #d8dee4;
  --green: #1a7f37; --red: #cf222e; --blue: #0969da; --amber: #9a6700; --grey: #b6bfc9; --plus: #e2fbe8; --minus: #ffebe9;
  --mono: 12.5px/1.55 ui-monospace, monospace }
@media (prefers-color-scheme: dark) { :root { --text: #e6edf3; --dim: #9198a1; --back: #0d1117; --box: #161b22;
  --line: #30363d; --green: #3fb950; --red: #f85149; --blue: #4493f8; --amber: #d29922; --grey: #4d5560;
  --plus: #12261e; --minus: #2d1517 } }
* { box-sizing: border-box }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--text); background: var(--back); max-width: 68rem;
  margin: 1.5rem auto 4rem; padding: 0 1rem; overflow-wrap: anywhere; text-size-adjust: 100% }
h1 { font-size: 1.4rem; line-height: 1.3; margin: .9rem 0 .5rem }
h2 { font-size: 1.1rem; margin: 0 0 .5rem; padding-top: 1.6rem }
h3 { font-size: 1em; margin: 0 }
h4 { font-size: 13px; font-weight: 600; color: var(--dim); margin: .9rem 0 .3rem }
p, ul, dl { margin: .4rem 0 } ul { padding-left: 1.1rem } dd { margin: 0 } dt, .dim { color: var(--dim) }
a { color: inherit; text-decoration-color: var(--grey); text-underline-offset: .2em } a:hover { color: var(--blue) }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.4rem; margin-top: 1rem; padding: .5rem 0; font-size: 14px;
  border-block: 1px solid var(--line) }
nav a, ins, del { text-decoration: none } ins { color: var(--green) } del { color: var(--red) }
.count { color: var(--dim); font-weight: 400 }
.merged, .done, .green { --hue: var(--green) } .failed, .error, .red { --hue: var(--red) }
.running, .checking, .unlanded, .branches { --hue: var(--blue) } .waiting, .held, .stopped, .blocked, .sent-back { --hue: var(--amber) }
`;

/** A box in `column-reverse` starts scrolled to its end, where the error or the question is. */
const TEXT = `
code { font: var(--mono); font-size: .85em; background: var(--box); padding: .1em .35em; border-radius: 4px }
.command { user-select: all; color: var(--text); display: inline-block; border: 1px solid var(--line) }
.flag { font-size: 12px; color: var(--amber); border: 1px solid; border-radius: 1em; padding: 0 .5em; display: inline-block }
.notice, blockquote { white-space: pre-wrap }
blockquote { margin: .3rem 0; padding: 0 .8rem; border-left: 3px solid var(--line) }
.output { font: var(--mono); background: var(--box); padding: .5rem .8rem; border: 0; border-radius: 6px; max-height: 30rem }
.output, .need blockquote { overflow: auto; display: flex; flex-direction: column-reverse }
`;

const HEADER = `
.origin { display: flex; flex-wrap: wrap; gap: 0 1.4rem; font-size: 13px } .origin dt, .origin dd { display: inline }
.origin code { font-size: 12px }
`;

const NEEDS = `
.need { border: 1px solid var(--line); border-left: 4px solid var(--hue, var(--amber)); border-radius: 6px;
  padding: .6rem .9rem .3rem; margin: .6rem 0 }
.need blockquote { max-height: 9rem } .need p { margin: .2rem 0 }
.pairs { display: grid; grid-template-columns: auto 1fr; gap: .2rem .7rem; align-items: baseline } .pairs dt { white-space: nowrap }
`;

/** The page has no script, so "Open all" is a checkbox that overrides how a closed `<details>` hides its content. */
const FOLDS = `
summary { cursor: pointer; display: flex; gap: 0 .8rem; align-items: baseline; padding: .4rem .8rem .4rem 1.7rem; position: relative }
summary::-webkit-details-marker { display: none }
summary::before { content: ""; position: absolute; left: .65rem; top: .95rem; width: 6px; height: 6px;
  border: solid var(--dim); border-width: 0 1.5px 1.5px 0; rotate: -45deg }
[open] > summary::before, #tasks:has(#open-all:checked) summary::before { rotate: 45deg }
#tasks:has(#open-all:checked) details::details-content { content-visibility: visible }
.list { border: 1px solid var(--line); border-radius: 6px; overflow: clip }
.list > * + * { border-top: 1px solid var(--line) }
.list > * > summary:hover, .list > [open] > summary { background: var(--box) }
.body { padding: .2rem .8rem .8rem 1.7rem }
.check > summary > :first-child { flex: none; min-width: 4.5rem }
`;

const TASKS = `
.toolbar { display: flex; justify-content: space-between; font-size: 14px } label { cursor: pointer }
.task { position: relative } .anchor { position: absolute; top: 0; scroll-margin-top: .5rem }
.task > summary { display: grid; grid-template-columns: 1fr 13rem 6.5rem 4rem 3.2rem }
.state { color: var(--hue, var(--dim)); font-size: 14px }
.figure { text-align: right; font-size: 13px; font-variant-numeric: tabular-nums } .totals { white-space: nowrap }
.task ul { font-size: 14px }
`;

const DIFF = `
.file { border: 1px solid var(--line); border-radius: 6px; margin: .4rem 0; overflow: clip }
.file > summary { background: var(--box); justify-content: space-between; font-size: 14px } .file > summary code { padding: 0 }
table { font: var(--mono); border-collapse: collapse; width: 100%; tab-size: 4 }
td { padding: 0 .4rem; vertical-align: top }
td:not(:last-child) { width: 1px; white-space: nowrap; text-align: right; color: var(--dim); user-select: none }
td:last-child { white-space: pre-wrap; padding-left: calc(.4rem + 1ch); text-indent: -1ch }
.added { background: var(--plus) } .removed { background: var(--minus) } .hunk, .note { color: var(--dim) }
mark { background: var(--amber); color: var(--back); font-size: 10px; padding: 0 .3em; margin: 0 1px; border-radius: 3px; white-space: nowrap }
.rest { margin: .4rem .8rem; font-size: 13px }
`;

const ROUNDS = `
.rounds { display: grid; grid-template-columns: auto 1fr; gap: .2rem .8rem; font-size: 13px }
.rounds dd { display: flex; align-items: center; gap: .5rem }
.rounds span { height: 12px; min-width: 3px; border-radius: 2px; background: var(--hue) }
`;

const TIMELINE = `
.timeline { font-size: 13px; padding-right: .8rem } .row { display: flex; height: 20px }
.row > :first-child { width: min(9rem, 26vw); padding-right: .8rem; flex: none; overflow: hidden; white-space: nowrap; text-overflow: ellipsis }
.row > a { text-decoration: none } .row > .failed { color: var(--red) } .timeline > .row:hover { background: var(--box) }
.track { position: relative; flex: 1; background: linear-gradient(to right, var(--line) 1px, transparent 0) 0 / var(--step) }
.track > * { position: absolute; top: 4px }
.axis { position: sticky; top: 0; z-index: 1; background: var(--back); font-size: 12px }
.axis .track { background: none } .axis .track > * { top: 0; translate: -50%; white-space: nowrap }
.bar { height: 12px; min-width: 3px; border-radius: 2px; background: var(--hue, var(--grey)); border-right: 1px solid var(--back) }
.bar.red { background: repeating-linear-gradient(135deg, var(--red) 0 3px, var(--minus) 3px 4px) }
.bar.held, .bar.checking { opacity: .5 } .bar.cancelled { background: none; border: 1px solid var(--grey) }
.sign { width: 16px; height: 16px; border-radius: 50%; background: var(--hue); color: var(--back);
  font: bold 10px/16px system-ui, sans-serif; text-align: center }
.track > .sign { top: 2px; translate: -50%; outline: 1px solid var(--back) }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: 13px }
.legend span { display: flex; align-items: center; gap: .35rem } .legend .bar { width: 13px }
`;

const PHONE = `
@media (max-width: 46rem) {
  :root { --mono: 11.5px/1.5 ui-monospace, monospace }
  body { padding: 0 .7rem; margin-top: .8rem } h1 { font-size: 1.15rem }
  .task > summary { grid-template-columns: 1fr auto auto auto; gap: 0 .6rem } .title { grid-column: 1 / -1 }
  .body { padding-inline: .5rem } .pairs { display: block } td { padding: 0 .2rem }
}
`;

export const STYLE: string = [PAGE, TEXT, HEADER, NEEDS, FOLDS, TASKS, DIFF, ROUNDS, TIMELINE, PHONE].join("");
