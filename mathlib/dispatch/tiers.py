"""Older names for what `mathlib.dispatch` exports."""

from mathlib.dispatch import architectures, implementations, select

__all__ = ["architectures", "implementations", "select"]
