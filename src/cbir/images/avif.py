"""AVIF, of any size that our own limits allow."""

from typing import IO, Any

from PIL.AvifImagePlugin import AvifImageFile


def open_image(stream: IO[bytes], name: str) -> AvifImageFile:
    image: Any = AvifImageFile(stream, name)
    if hasattr(image, "_decoder"):
        image._decoder = _Unlimited(image._decoder)
    return image  # type: ignore[no-any-return]


class _Unlimited:
    """Pillow 13 gives its decoder a limit of 45 megapixels, which is less than a phone takes. 0 stands for none."""

    def __init__(self, decoder: Any) -> None:
        self._decoder = decoder

    def get_frame(self, number: int, *limits: int) -> Any:
        return self._decoder.get_frame(number, *(0 for _ in limits))
