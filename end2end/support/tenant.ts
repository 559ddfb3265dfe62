import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Agent } from "./agent.ts";
import type { Installation } from "./installation.ts";

export interface Member {
  email: string;
  password: string;
}

export const SENDER = "support@acme.example";

/** A tenant, set up through the admin commands. */
export class Tenant {
  constructor(
    private readonly installation: Installation,
    private readonly url: string,
    readonly slug = `t${randomBytes(3).toString("hex")}`,
  ) {}

  async create() {
    await this.installation.run(["tenant", "add", this.slug]);
  }

  run(words: string[], input?: string) {
    return this.installation.run([...words, "--tenant", this.slug], input);
  }

  /** Signing in spans tenants, so the address names this one. */
  async addMember(name: string, { roles = ["reviewer"], groups = [] as string[] } = {}): Promise<Member> {
    const member = { email: `${name}@${this.slug}.example`, password: randomBytes(12).toString("hex") };
    const flags = [...roles.map((role) => `--role=${role}`), ...groups.map((group) => `--group=${group}`)];
    await this.run(["member", "add", member.email, ...flags, "--password-stdin"], member.password);
    return member;
  }

  async addAgent(name: string, scope: "propose" | "report-targets" = "propose") {
    return new Agent(this.url, await this.run(["agent", "add", name, "--scope", scope]));
  }

  async addSender(address: string, url: string) {
    await this.run(["sender", "add", address, "--url", url]);
  }

  async applyPolicy(toml: string) {
    const file = join(this.installation.folder, `${this.slug}.toml`);
    await writeFile(file, toml);
    await this.run(["policy", "apply", file]);
  }
}
