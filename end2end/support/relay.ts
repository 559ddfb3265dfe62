import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { buffer } from "node:stream/consumers";
import PostalMime, { type Email } from "postal-mime";
import { SMTPServer } from "smtp-server";

export interface Mail extends Email {
  /** The envelope's recipients, so Bcc too. */
  recipients: string[];
  raw: string;
}

/** An SMTP relay that records what it is given. */
export class Relay {
  readonly mails: Mail[] = [];
  /** `drop` takes the mail and hangs up without answering. `refuse` answers 550. */
  answer: "accept" | "drop" | "refuse" = "accept";

  private readonly sockets = new Map<number | undefined, Socket>();
  private readonly smtp = new SMTPServer({
    disabledCommands: ["AUTH", "STARTTLS"],
    disableReverseLookup: true,
    onData: async (stream, session, reply) => {
      const raw = await buffer(stream);
      if (this.answer === "refuse") return reply(Object.assign(new Error("Refused as spam"), { responseCode: 550 }));
      const recipients = session.envelope.rcptTo.map(({ address }) => address);
      this.mails.push({ ...(await PostalMime.parse(raw)), recipients, raw: raw.toString() });
      if (this.answer === "drop") this.sockets.get(session.remotePort)?.destroy();
      else reply();
    },
  });
  private readonly listener = createServer((socket) => {
    this.sockets.set(socket.remotePort, socket);
    this.smtp.server.emit("connection", socket);
  });

  async start() {
    // A sender may hang up at any time.
    this.smtp.on("error", () => {});
    await once(this.listener.listen(0, "127.0.0.1"), "listening");
  }

  get url() {
    return `smtp://127.0.0.1:${(this.listener.address() as AddressInfo).port}?tls=none`;
  }

  get subjects() {
    return this.mails.map((mail) => mail.subject);
  }

  async stop() {
    for (const socket of this.sockets.values()) socket.destroy();
    await once(this.listener.close(), "close");
  }
}
