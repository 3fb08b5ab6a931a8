"""The course in a browser. Its Python runs in a Web Worker, behind the pages of `scripts/`."""
