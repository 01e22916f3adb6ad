"""Google Service Management and AWS Auto Scaling, emulated on loopback."""

from .core import Sandbox

__all__ = ["Sandbox"]
