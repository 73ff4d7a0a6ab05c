// The secret values that this process knows. Each is held as a fingerprint, which can be stored and sent to others.

import { hash, randomBytes } from "node:crypto";
import type { Span } from "./span.ts";
import { type Secret, secretsOfEnvironment, SHORTEST } from "./values.ts";

/** Enough to recognise one spelling of a value in a text, and not enough to read the value back. */
export interface Fingerprint {
  /** Describes the secret to a person, such as "a value from .env". */
  what: string;
  length: number;
  /** A 16-bit hash of the first `SHORTEST` characters. The slow digest is computed only where this hash matches. */
  opening: number;
  /** All spellings of one value have the same salt. */
  salt: string;
  digest: string;
}

type KnownSpan = Span & { fingerprint: Fingerprint };

const MULTIPLIER = 31;
/** The factor that a character has reached when it leaves the window of the rolling hash. */
const LEAVING_FACTOR = Number(BigInt(MULTIPLIER) ** BigInt(SHORTEST) % 2n ** 16n);

// oxlint-disable-next-line unicorn/no-new-array -- Array.from would add 3 ms to the start of each command.
const byOpening = new Array<Fingerprint[] | undefined>(2 ** 16);
const byDigest = new Map<string, Fingerprint>();
let hasReadEnvironment = false;

/** Finds every known value in one pass over the text. The secrets of this process's environment are always known. */
export function findKnown(text: string): KnownSpan[] {
  if (!hasReadEnvironment) learnSecrets(secretsOfEnvironment(process.env));
  hasReadEnvironment = true;
  const found: KnownSpan[] = [];
  let opening = openingOf(text);
  for (let start = 0; start + SHORTEST <= text.length; start++) {
    const candidates = byOpening[opening];
    if (candidates)
      for (const fingerprint of candidates) {
        const end = start + fingerprint.length;
        if (matches(fingerprint, text.slice(start, end)))
          found.push({ start, end, what: fingerprint.what, fingerprint });
      }
    const leaving = text.charCodeAt(start) * LEAVING_FACTOR;
    opening = (opening * MULTIPLIER - leaving + text.charCodeAt(start + SHORTEST)) & 0xffff;
  }
  return found;
}

/** Makes these values known from now on. Returns their fingerprints. */
export function learnSecrets(secrets: readonly Secret[]): Fingerprint[] {
  return secrets.filter(({ value }) => value.length >= SHORTEST).flatMap(learnSecret);
}

export function learnFingerprints(fingerprints: readonly Fingerprint[]): void {
  for (const fingerprint of fingerprints) {
    if (byDigest.has(fingerprint.digest)) continue;
    byDigest.set(fingerprint.digest, fingerprint);
    byOpening[fingerprint.opening] = [...(byOpening[fingerprint.opening] ?? []), fingerprint];
  }
}

export function knownFingerprints(): Fingerprint[] {
  return [...byDigest.values()];
}

/** The fingerprints of each known value that the text holds, for all of that value's spellings. */
export function fingerprintsIn(text: string): Fingerprint[] {
  const salts = new Set(findKnown(text).map(({ fingerprint }) => fingerprint.salt));
  return salts.size === 0 ? [] : knownFingerprints().filter(({ salt }) => salts.has(salt));
}

function learnSecret({ value, what }: Secret): Fingerprint[] {
  const known = byOpening[openingOf(value)]?.find((fingerprint) => matches(fingerprint, value));
  const salt = known?.salt ?? randomBytes(12).toString("base64");
  // Programs often print a value inside JSON or a URL.
  const spellings = new Set([value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed())]);
  const fingerprints = [...spellings].map((spelling) => ({
    what,
    length: spelling.length,
    opening: openingOf(spelling),
    salt,
    digest: digestOf(salt, spelling),
  }));
  learnFingerprints(fingerprints);
  return fingerprints;
}

function matches({ length, salt, digest }: Fingerprint, value: string): boolean {
  return value.length === length && digestOf(salt, value) === digest;
}

function digestOf(salt: string, value: string): string {
  return hash("sha256", salt + value, "base64");
}

function openingOf(text: string): number {
  let opening = 0;
  for (let at = 0; at < SHORTEST; at++) opening = (opening * MULTIPLIER + text.charCodeAt(at)) & 0xffff;
  return opening;
}
