"""Telling the user when a search must do without the index's encoder."""

import cbir
from cbir.cli.output import note
from cbir.encoders import EncoderError


def load_encoder(index: cbir.Index) -> None:
    try:
        index.check_encoder()
    except EncoderError as error:
        note(f"Searching without the encoder: {error}")
