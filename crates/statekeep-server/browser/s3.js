// SeaweedFS on loopback, with the bucket `bucket`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually } from "./site.js";

const KEYS = { accessKey: "console-key-id", secretKey: "canary-of-the-bucket" };
const OPTIONS = `server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.telemetry=false
  -master.peers=none -master.volumeSizeLimitMB=100 -volume.max=30 -volume.minFreeSpace=0
  -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock`;

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Gives the variables that lead a client to it, and a function that stops it. */
export async function startS3() {
  const folder = fs.mkdtempSync(join(tmpdir(), "statekeep-s3-"));
  const identities = [{ name: "console", credentials: [KEYS], actions: ["Admin"] }];
  fs.writeFileSync(join(folder, "s3.json"), JSON.stringify({ identities }));
  const ports = await freePorts(8);
  const addresses = ["s3", "filer", "master", "volume"].flatMap((part, at) => [
    `-${part}.port=${ports[at]}`,
    `-${part}.port.grpc=${ports[at + 4]}`,
  ]);
  const options = { cwd: folder, env: { HOME: folder, PATH: process.env.PATH }, stdio: "ignore" };
  const weed = spawn("weed", ["-logtostderr", ...OPTIONS.split(/\s+/), ...addresses], options);
  const ended = once(weed, "close");
  async function stop() {
    weed.kill("SIGKILL");
    await ended;
    fs.rmSync(folder, { recursive: true });
  }
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const makeBucket = async () => {
    await fetch(endpoint);
    const made = await fetch(`http://127.0.0.1:${ports[1]}/buckets/bucket/`, { method: "POST" });
    if (!made.ok) throw new Error(`the filer answered ${made.status}`);
  };
  await eventually(makeBucket, 120_000).catch((error) => stop().then(() => Promise.reject(error)));
  const env = {
    AWS_ACCESS_KEY_ID: KEYS.accessKey,
    AWS_SECRET_ACCESS_KEY: KEYS.secretKey,
    AWS_REGION: "us-east-1",
    AWS_ENDPOINT_URL: endpoint,
  };
  return { env, stop };
}
