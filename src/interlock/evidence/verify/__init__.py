"""The verifier. It shares no code with the writer, and follows docs/evidence.md alone."""

from interlock.evidence.verify.archive import Archive
from interlock.evidence.verify.findings import Check
from interlock.evidence.verify.report import Report
from interlock.evidence.verify.verifier import Verifier, verify

__all__ = ["Archive", "Check", "Report", "Verifier", "verify"]
