"""A picture as copy search sees it. Everything is worked out on first use, and then kept."""

from functools import cached_property

from cbir.images import decode_preview
from cbir.methods.contract import Subject
from cbir.methods.copy.keypoints import FRAME, ZOOMS, Floats, Keypoints, find_keypoints, luma
from cbir.records import Bytes


class View:
    """Fresh pictures are seen through their preview too, so that a picture and its entry give the same answers."""

    def __init__(self, preview: bytes, frame: Bytes) -> None:
        self.preview = preview
        self.frame = frame

    @classmethod
    def of(cls, subject: Subject) -> "View":
        return cls(subject.preview, subject.record(FRAME))

    @cached_property
    def pixels(self) -> Bytes:
        return decode_preview(self.preview)

    @cached_property
    def grey(self) -> Floats:
        return luma(self.pixels)

    @cached_property
    def keypoints(self) -> Keypoints:
        """Those of a stored picture: at one size."""
        return find_keypoints(self.grey)

    @cached_property
    def probes(self) -> Keypoints:
        """Those of a query: at every size, and mirrored."""
        return find_keypoints(self.grey, ZOOMS).with_mirror_image()
