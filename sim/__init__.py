"""A simulated Ascend NPU, for development without a card. See docs/simulator.md."""

from sim.ascendc.build import CompileError
from sim.ascendc.kernel import Fault, Kernel, Report, compile
from sim.profiling import Profile, profile

__all__ = ["CompileError", "Fault", "Kernel", "Profile", "Report", "compile", "profile"]
