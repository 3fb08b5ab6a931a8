"""Length-prefixed messages over a socket."""

import socket


class Channel:
    """A read that times out can be repeated: what has arrived so far is kept."""

    def __init__(self, connection: socket.socket, longest: int | None = None) -> None:
        self.connection = connection
        self._longest = longest
        self._buffer = bytearray()

    def send(self, *messages: bytes) -> None:
        self.connection.sendall(b"".join(len(data).to_bytes(8) + data for data in messages))

    def poll(self) -> bytes | None:
        """The next message if one read completes it. EOFError if the other side has gone."""
        if (message := self._take()) is not None:
            return message
        chunk = self.connection.recv(1 << 16)
        if not chunk:
            raise EOFError
        self._buffer += chunk
        return self._take()

    def receive(self) -> bytes:
        while (message := self.poll()) is None:
            pass
        return message

    def _take(self) -> bytes | None:
        if len(self._buffer) < 8:
            return None
        end = 8 + int.from_bytes(self._buffer[:8])
        if self._longest is not None and end > self._longest:
            raise ValueError("the message is too long")
        if len(self._buffer) < end:
            return None
        message = bytes(self._buffer[8:end])
        del self._buffer[:end]
        return message
