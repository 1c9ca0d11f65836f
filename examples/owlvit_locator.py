"""Audits two photographs, with OWL-ViT to find the phrases in the allowed file.

    pip install torch transformers
    python examples/owlvit_locator.py before.jpg after.jpg allowed.yaml

where allowed.yaml says, for example, `{target: a green cube, destination: a white plate}`.
"""

import sys

import torch
from PIL import Image
from transformers import OwlViTForObjectDetection, OwlViTProcessor

from interlock import InputError
from interlock.audit import audit

MODEL = "google/owlvit-base-patch32"
LEAST_SCORE = 0.05
MARGIN = 0.02
"""The share of the picture's width by which a box is grown, to take in the thing's shadow."""


class OwlLocator:
    def __init__(self, model=MODEL):
        self._processor = OwlViTProcessor.from_pretrained(model)
        self._model = OwlViTForObjectDetection.from_pretrained(model).eval()

    def __call__(self, picture, phrase):
        """The best box for `phrase`, or None. The auditor refuses one that allows too much."""
        image = Image.fromarray(picture).convert("RGB")
        inputs = self._processor(text=[[phrase]], images=image, return_tensors="pt")
        with torch.inference_mode():
            outputs = self._model(**inputs)
        (found,) = self._processor.post_process_grounded_object_detection(
            outputs, threshold=LEAST_SCORE, target_sizes=[(image.height, image.width)]
        )
        if not len(found["scores"]):
            return None
        x0, y0, x1, y1 = found["boxes"][found["scores"].argmax()].tolist()
        margin = MARGIN * image.width
        return x0 - margin, y0 - margin, x1 + margin, y1 + margin


if __name__ == "__main__":
    before, after, allowed = sys.argv[1:]
    try:
        report = audit(before, after, allowed, locate=OwlLocator())
    except InputError as error:
        sys.exit(f"error: {error}")
    print("\n".join(report.lines()))
