// Node's own limit on connections drops the newest, so strangers who held them all would lock the API server out.
import type { Server, Socket } from 'node:net';

/** The same for a TCP socket and the TLS socket on top of it. */
const peerOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;

/**
 * Past the limit, it closes the oldest connection that has brought no accepted request. Returns the function
 * by which such a request vouches for its connection.
 */
export function limitConnections(server: Server, limit: number): (socket: Socket) => void {
  const open = new Set<Socket>();
  const unproven = new Map<string, Socket>();
  server.on('connection', (socket) => {
    const peer = peerOf(socket);
    const forget = (): void => {
      open.delete(socket);
      if (unproven.get(peer) === socket) unproven.delete(peer);
    };
    open.add(socket.on('close', forget));
    unproven.set(peer, socket);
    const [oldest] = unproven;
    if (open.size <= limit || !oldest) return;
    unproven.delete(oldest[0]);
    open.delete(oldest[1].destroy());
  });
  return (socket) => void unproven.delete(peerOf(socket));
}
