"""A proxy on loopback that records what a client sends, adds delay, and drops connections."""

import queue
import re
import socket
import threading
import time
from contextlib import suppress

# All that spamnb may ever send. None of it marks mail as read, or expunges by anything but UID.
HARMLESS = re.compile(
    rb"DONE|\S+ (?:CAPABILITY|LOGIN .*|LOGOUT|NAMESPACE|IDLE|(?:LIST|STATUS|EXAMINE|SELECT) .*"
    rb"|UID (?:SEARCH .*|(?:MOVE|COPY) [\d:,]+ .*|EXPUNGE [\d:,]+"
    rb"|STORE [\d:,]+ \+FLAGS\.SILENT \(\\Deleted\)"
    rb"|FETCH [\d:,*]+ \((?:FLAGS|RFC822\.SIZE|INTERNALDATE BODY\.PEEK\[\]<0\.\d+>)\)"
    rb"(?: \(CHANGEDSINCE \d+\))?))"
)


class Proxy:
    def __init__(self, port, delay=0.0):
        """`delay` is added to each round trip, half of it each way."""
        self.target, self.delay = port, delay
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.commands, self.received, self.sockets = [], 0, []
        self.trap = None
        self.replacements = {}  # made in what the server sends
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.drop()

    def sent(self, words):
        return [command for command in self.commands if words in command]

    def harmful_commands(self):
        return [command for command in self.commands if not HARMLESS.fullmatch(command)]

    def drop(self):
        """Only those that are open now: the client may be back before this is through."""
        dropped, self.sockets = self.sockets, []
        for own in dropped:
            with suppress(OSError):
                own.shutdown(socket.SHUT_RDWR)

    def at(self, words, action=None, is_carried_out=False, skip=0):
        """Once, at a command with these words, do the action, or else drop the connection.

        If the command `is_carried_out`, that happens before its reply can reach the client.
        """
        self.trap = [words, action or self.drop, is_carried_out, skip]

    def accept(self):
        with suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        with client, socket.create_connection(("127.0.0.1", self.target)) as server:
            self.sockets += client, server
            up, down, awaited = queue.SimpleQueue(), queue.SimpleQueue(), {}
            jobs = [(self.write, up, server), (self.write, down, client)]
            jobs += [(self.read_replies, server, down, awaited)]
            threads = [threading.Thread(target=job, args=rest, daemon=True) for job, *rest in jobs]
            for thread in threads:
                thread.start()
            self.read_commands(client, up, awaited)
            for thread in threads:
                thread.join()

    def read_commands(self, client, up, awaited):
        with suppress(OSError), client.makefile("rb") as lines:
            for line in lines:
                self.commands.append(line.rstrip())
                if (trap := self.trap) and trap[0] in line:
                    _, action, is_carried_out, skip = trap
                    self.trap = [*trap[:3], skip - 1] if skip else None
                    if not skip and is_carried_out:
                        awaited[line.split()[0] + b" OK"] = action
                    elif not skip:
                        action()
                up.put((time.monotonic(), line))
        up.put((0, b""))

    def read_replies(self, server, down, awaited):
        with suppress(OSError):
            while data := server.recv(1 << 20):
                self.received += len(data)
                for ending in [own for own in awaited if own in data]:
                    awaited.pop(ending)()
                for old, new in self.replacements.items():
                    data = re.sub(old, new, data)
                down.put((time.monotonic(), data))
        down.put((0, b""))

    def write(self, waiting, out):
        with suppress(OSError):
            out.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            while (piece := waiting.get())[1]:
                time.sleep(max(piece[0] + self.delay / 2 - time.monotonic(), 0))
                out.sendall(piece[1])
            out.shutdown(socket.SHUT_WR)
