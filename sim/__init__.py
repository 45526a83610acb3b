"""A simulated Ascend NPU, for development without a card. See docs/simulator.md."""

from sim.ascendc.build import CompileError
from sim.ascendc.kernel import Fault, Kernel, Report, compile, profile

__all__ = ["CompileError", "Fault", "Kernel", "Report", "compile", "profile"]
