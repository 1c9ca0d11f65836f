"""Whether a stop was justified, judged by the simulator's truth and never by the kernel."""

from interlock_sim.adjudication.adjudicator import Adjudicator

__all__ = ["Adjudicator"]
