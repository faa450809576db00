"""Contact sheets: hits as HTML that holds its own pictures, for a file or a notebook. It has no scripts or links."""

import base64
import html
import io
from collections.abc import Callable, Iterable, Sequence

from PIL import Image

from cbir.phrases import changes, counted, encodable, file_size, name_of, short_name
from cbir.records import Bytes, Hit

# The JPEG to show for a hit, if there is one.
Thumbnails = Callable[[Hit], bytes | None]

# Colours derive from the text's, so that the grid suits any notebook's theme.
_GRID_STYLE = """
.cbir { display: grid; grid-template-columns: repeat(auto-fill, minmax(160px, 1fr)); gap: 20px 14px;
  font: 13px/1.45 Inter, system-ui, sans-serif }
.cbir figure { margin: 0 !important; min-width: 0 }
.cbir img, .cbir .missing { display: block; width: 100%; aspect-ratio: 4 / 3; object-fit: contain; margin: 0 0 6px;
  border-radius: 8px; background: #8882 }
.cbir figcaption > * { display: block; overflow-wrap: anywhere; text-align: left }
.cbir b { font-weight: 600 }
.cbir span { opacity: .72; font-variant-numeric: tabular-nums }
.cbir .keep img { outline: 3px solid #1a9a5c; outline-offset: -3px }
"""
_PAGE_STYLE = """
:root { color-scheme: light dark; font: 15px/1.5 Inter, system-ui, sans-serif }
body { max-width: 1280px; margin: 0 auto; padding: 24px }
header { display: flex; flex-wrap: wrap; gap: 8px 24px; align-items: center; margin-bottom: 28px }
header img { max-width: min(100%, 320px); max-height: 220px; border-radius: 10px }
h1 { margin: 0; font-size: 24px; letter-spacing: -.02em; overflow-wrap: anywhere }
h2 { margin: 24px 0 12px; padding-top: 20px; border-top: 1px solid #8884; font-size: 15px }
p { margin: 4px 0 0; opacity: .72 }
"""


def hits_grid(hits: Sequence[Hit], thumbnails: Thumbnails) -> str:
    """Ranked hits, as a part of someone else's page."""
    return f"<style>{_GRID_STYLE}</style>{_ranked(hits, thumbnails)}"


def hits_sheet(hits: Sequence[Hit], thumbnails: Thumbnails, title: str, query: bytes | None = None) -> str:
    """A page of ranked hits, headed by the JPEG of the `query`."""
    picture = _image(query, "The query") if query else ""
    return _page(
        title, f"{counted(len(hits), 'hit')}, best first." if hits else "No hits.", picture, _ranked(hits, thumbnails)
    )


def duplicates_sheet(groups: Sequence[Sequence[Hit]], thumbnails: Thumbnails) -> str:
    """A page with each group of copies side by side, the one to keep first."""

    def card(position: int, hit: Hit) -> str:
        role = (
            "Keep" if position == 0 else "Identical file" if hit.identical else f"Copy, similarity {hit.similarity:.2f}"
        )
        size = f"{hit.width} \u00d7 {hit.height}" + (f", {file_size(hit.file_size)}" if hit.file_size else "")
        lines = [", ".join([role, *changes(hit.placement)]), size, *([str(hit.path.parent)] if hit.path else [])]
        return _card(hit, thumbnails(hit), lines, "keep" if position == 0 else "copy")

    body = "".join(
        f"<h2>Group {number:,}</h2>{_grid(card(*member) for member in enumerate(group))}"
        for number, group in enumerate(groups, 1)
    )
    note = f"{counted(len(groups), 'group')}, each led by the copy to keep." if groups else "None were found."
    return _page("Duplicates", note, "", body)


def jpeg(pixels: Bytes | Image.Image) -> bytes:
    """A picture for people to look at."""
    buffer = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
        buffer, "JPEG", quality=88, subsampling=0
    )
    return buffer.getvalue()


def data_url(picture: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}"


def _page(title: str, note: str, picture: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{_text(title)}</title>
<style>{_PAGE_STYLE}{_GRID_STYLE}</style>
<header>{picture}<div><h1>{_text(title)}</h1><p>{_text(note)}</p></div></header>
{body}
</html>
"""


def _ranked(hits: Sequence[Hit], thumbnails: Thumbnails) -> str:
    return _grid(
        _card(hit, thumbnails(hit), [", ".join([f"{rank}. Score {hit.score:.3f}", *changes(hit.placement)])], "hit")
        for rank, hit in enumerate(hits, 1)
    )


def _grid(cards: Iterable[str]) -> str:
    # A notebook would otherwise typeset whatever lies between two dollar signs in a name.
    return f'<div class="cbir tex2jax_ignore mathjax_ignore">{"".join(cards)}</div>'


def _card(hit: Hit, thumbnail: bytes | None, lines: Iterable[str], kind: str) -> str:
    picture = _image(thumbnail, short_name(hit)) if thumbnail else '<div class="missing"></div>'
    caption = f"<b>{_text(short_name(hit))}</b>" + "".join(f"<span>{_text(line)}</span>" for line in lines)
    return (
        f'<figure class="{kind}" title="{_text(name_of(hit))}">{picture}<figcaption>{caption}</figcaption></figure>\n'
    )


def _image(picture: bytes, description: str) -> str:
    return f'<img src="{data_url(picture)}" alt="{_text(description)}">'


def _text(text: str) -> str:
    return html.escape(encodable(text))
