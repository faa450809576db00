"""Turning any image source into upright sRGB pixels."""

from cbir.images.formats import IMAGE_SUFFIXES
from cbir.images.picture import PICTURE_MAX_SIDE, PICTURE_PIXELS, Picture
from cbir.images.preview import decode_preview
from cbir.images.sources import (
    Source,
    fingerprint,
    load_image,
    read_fingerprinted,
    read_picture,
    rereadable,
    source_name,
    whole_box,
)

__all__ = [
    "IMAGE_SUFFIXES",
    "PICTURE_MAX_SIDE",
    "PICTURE_PIXELS",
    "Picture",
    "Source",
    "decode_preview",
    "fingerprint",
    "load_image",
    "read_fingerprinted",
    "read_picture",
    "rereadable",
    "source_name",
    "whole_box",
]
