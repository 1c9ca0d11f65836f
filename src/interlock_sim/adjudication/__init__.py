"""Whether a stop was justified, judged by the simulator's truth and never by the kernel."""

from interlock.evidence.recording import Recording
from interlock.evidence.ruling import Adjudicate
from interlock_sim.truth import FILE_NAME, Truth


def witness(recording: Recording) -> Adjudicate | None:
    """An adjudicator for a run that holds a signed truth file."""
    if not (content := recording.signed(FILE_NAME)):
        return None
    # coal and MuJoCo are slow to load, and a run on hardware needs neither.
    from interlock_sim.adjudication.adjudicator import Adjudicator

    scene = recording.scene
    return Adjudicator(Truth.parse(content), scene.load_robot(), scene.base.matrix)
