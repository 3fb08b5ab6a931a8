"""Length-prefixed messages over a socket."""

import socket

_HEAD = 8


class Channel:
    """A read that times out can be repeated: what has arrived so far is kept."""

    def __init__(self, connection: socket.socket, longest: int | None = None) -> None:
        self.connection = connection
        self._longest = longest
        self._expect(_HEAD, is_head=True)

    def send(self, *messages: bytes) -> None:
        for data in messages:
            head = len(data).to_bytes(_HEAD)
            if len(data) < 1 << 16:
                self.connection.sendall(head + data)
            else:  # Copying it would cost more than a second call.
                self.connection.sendall(head)
                self.connection.sendall(data)

    def poll(self) -> bytearray | None:
        """The next message if it is now complete. EOFError if the other side has gone."""
        if self._is_head:
            if not self._read():
                return None
            length = int.from_bytes(self._buffer)
            if self._longest is not None and length > self._longest:
                raise ValueError("the message is too long")
            self._expect(length, is_head=False)
        if not self._read():
            return None
        message = self._buffer
        self._expect(_HEAD, is_head=True)
        return message

    def receive(self) -> bytearray:
        while (message := self.poll()) is None:
            pass
        return message

    def _expect(self, length: int, is_head: bool) -> None:
        self._buffer, self._filled, self._is_head = bytearray(length), 0, is_head

    def _read(self) -> bool:
        """Read once, straight into place, and say whether the buffer is full."""
        if self._filled < len(self._buffer):
            count = self.connection.recv_into(memoryview(self._buffer)[self._filled :])
            if not count:
                raise EOFError
            self._filled += count
        return self._filled == len(self._buffer)
