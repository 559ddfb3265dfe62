import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";

const BINARY = resolve(process.env.COUNTERSIGN_BINARY ?? join(import.meta.dirname, "../../target/debug/countersign"));

export interface Server {
  url: string;
  /** What it has printed so far. */
  printed(): string;
  stop(): Promise<void>;
}

/** A data directory with its private PostgreSQL, and the processes that use it. */
export class Installation {
  // Not the system's temporary folder, whose path can be too long for PostgreSQL's socket.
  readonly folder = mkdtempSync("/tmp/countersign-");
  private readonly servers: ChildProcess[] = [];

  constructor() {
    // Under root, PostgreSQL runs as another user.
    chmodSync(this.folder, 0o711);
  }

  private get env() {
    if (!existsSync(BINARY)) throw new Error(`${BINARY} does not exist. Run cargo build, or set COUNTERSIGN_BINARY.`);
    const inherited = Object.entries(process.env).filter(([name]) => !/^(DATABASE_URL$|COUNTERSIGN_)/.test(name));
    return {
      ...Object.fromEntries(inherited),
      COUNTERSIGN_DATA_DIR: this.folder,
      COUNTERSIGN_ALLOW_NETWORKS: "127.0.0.0/8",
    };
  }

  /** Runs an admin command, and gives its output. */
  async run(words: string[], input?: string): Promise<string> {
    const running = promisify(execFile)(BINARY, words, { env: this.env });
    running.child.stdin?.end(input);
    return (await running).stdout.trim();
  }

  /** Starts a node on a free port. */
  start(command: "serve" | "demo" = "serve"): Promise<Server> {
    const child = spawn(BINARY, [command, "--listen", "127.0.0.1:0"], { env: this.env });
    this.servers.push(child);
    const output = { stdout: "", stderr: "" };
    return new Promise((serving, failed) => {
      for (const stream of ["stdout", "stderr"] as const) {
        child[stream].setEncoding("utf8").on("data", (text) => {
          output[stream] += text;
          const url = (output.stdout + output.stderr).match(/http:\/\/localhost:\d+(?=\/)/)?.[0];
          const hasSaidAll = command === "serve" || output.stdout.includes("Ctrl-C");
          if (url && hasSaidAll)
            serving({ url, printed: () => output.stdout + output.stderr, stop: () => stop(child) });
        });
      }
      child.on("error", failed);
      child.on("close", () => failed(new Error(`countersign ${command} ended early:\n${output.stderr}`)));
    });
  }

  async remove() {
    for (const server of this.servers) await stop(server);
    rmSync(this.folder, { recursive: true, force: true });
  }
}

async function stop(child: ChildProcess) {
  if (child.exitCode === null && child.signalCode === null && child.kill("SIGTERM")) await once(child, "exit");
}
