// A real `trilock serve`, built from this clone, in a scratch home.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";

const root = join(import.meta.dirname, "../../..");
const home = mkdtempSync(join(tmpdir(), "trilock-"));
const trilock = join(home, "trilock");
const place = { cwd: join(home, "work"), env: { HOME: home, PATH: "/usr/bin:/bin" } };
mkdirSync(place.cwd);
execFileSync("go", ["build", "-o", trilock, "./cmd/trilock"], { cwd: root });

export function newKey(...words: string[]): string {
  return execFileSync(trilock, ["keys", "add", ...words], { ...place, encoding: "utf8", stdio: "pipe" });
}

const policy = join(root, "clients/policy.yaml");
const server = spawn(trilock, ["serve", "--policy", policy, "--listen", "127.0.0.1:0"], place);
const [firstLine] = await once(createInterface(server.stderr), "line");
export const url: string = JSON.parse(firstLine).url;

after(async () => {
  server.kill();
  await once(server, "exit");
  rmSync(home, { recursive: true });
});
