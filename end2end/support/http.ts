import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

/** An HTTP server on a free port, which has yet to be given its handler. */
export async function listen() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => server.close().closeAllConnections();
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}
