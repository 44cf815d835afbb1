// conf's encrypted files: a 16-byte IV, a colon, the ciphertext, and for GCM its tag.

import { isUtf8 } from "node:buffer";
import { type BinaryLike, createCipheriv, createDecipheriv } from "node:crypto";
import { type CipherGCM, type DecipherGCM, pbkdf2Sync, randomBytes } from "node:crypto";

import { textOf } from "./shared-file.mjs";

export const ALGORITHMS = ["aes-256-cbc", "aes-256-gcm", "aes-256-ctr"] as const;
export type Algorithm = (typeof ALGORITHMS)[number];

export const UNDECRYPTABLE = "Failed to decrypt config data.";
const IV_BYTES = 16;
const TAG_BYTES = 16;
const COLON = Buffer.from(":");

function derive(key: BinaryLike, salt: BinaryLike): Buffer {
  return pbkdf2Sync(key, salt, 10_000, 32, "sha512");
}

export function encrypt(text: string, algorithm: Algorithm, key: BinaryLike): Buffer {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(algorithm, derive(key, iv), iv);
  const parts = [iv, COLON, cipher.update(text, "utf8"), cipher.final()];
  if (algorithm === "aes-256-gcm") parts.push((cipher as CipherGCM).getAuthTag());
  return Buffer.concat(parts);
}

export function decrypt(bytes: Buffer, algorithm: Algorithm, key: BinaryLike): string {
  const iv = bytes.subarray(0, IV_BYTES);
  const attempt = (salt: BinaryLike) => {
    let body = bytes.subarray(IV_BYTES + 1);
    const decipher = createDecipheriv(algorithm, derive(key, salt), iv);
    try {
      if (algorithm === "aes-256-gcm") {
        if (body.length < TAG_BYTES) return undefined;
        (decipher as DecipherGCM).setAuthTag(body.subarray(-TAG_BYTES));
        body = body.subarray(0, -TAG_BYTES);
      }
      return Buffer.concat([decipher.update(body), decipher.final()]);
    } catch {
      return undefined;
    }
  };
  if (bytes[IV_BYTES] === COLON[0]) {
    const plain = attempt(iv);
    if (plain && isUtf8(plain)) return plain.toString();
    // Older releases of conf salted the key with the IV as text.
    const older = attempt(iv.toString());
    if (older && isUtf8(older)) return older.toString();
    if (plain && algorithm === "aes-256-ctr") return plain.toString();
  }
  // With the default algorithm, the file may be from before the app had a key.
  if (algorithm === "aes-256-cbc") return textOf(bytes);
  throw new Error(UNDECRYPTABLE);
}
