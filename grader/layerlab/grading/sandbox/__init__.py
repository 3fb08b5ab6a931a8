"""Confines a worker with what the operating system offers. See docs/sandbox.md."""

from layerlab.grading.sandbox.protections import FULL, missing_protections

__all__ = ["FULL", "missing_protections"]
