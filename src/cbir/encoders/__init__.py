"""Learned encoders, which map pictures to vectors: a Hugging Face model, or any object of the user's."""

from cbir.encoders.contract import Encoder, EncoderError, EncoderUnavailableError
from cbir.encoders.encoding import EncoderChoice, Encoding

__all__ = ["Encoder", "EncoderChoice", "EncoderError", "EncoderUnavailableError", "Encoding"]
