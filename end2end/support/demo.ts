import type { Installation } from "./installation.ts";

export type Demo = Awaited<ReturnType<typeof startDemo>>;

/** Starts the demo, and reads its welcome as a new user would. */
export async function startDemo(installation: Installation) {
  const server = await installation.start("demo");
  const printed = server.printed();
  const read = (pattern: RegExp) => {
    const found = printed.match(pattern)?.[1];
    if (!found) throw new Error(`The demo printed nothing like ${pattern}:\n${printed}`);
    return found;
  };
  return {
    url: read(/Open +(\S+)/),
    member: { email: read(/Email +(\S+)/), password: read(/Password +(\S+)/) },
    key: read(/Bearer ([^']+)/),
    curl: read(/^ *(curl .*)$/m),
    mailbox: read(/read the mail at (\S+)/),
  };
}
