"""Saving pages and figures: each file is whole or absent, and replaces only one of ours."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from PIL import ExifTags, Image

from gasbfo.files import whole_file

MAKER = "gasbfo"
# Each mark is sought only where its format names the maker, so a file that quotes or embeds one of ours has none.
_PAGE = re.compile(
    rb'\s*<!doctype html>\s*<html lang="en">\s*<head>\s*<meta charset="utf-8">\s*'
    rb'<meta name="generator" content="gasbfo">'
)
_DRAWING = re.compile(
    rb"<\?xml[^>]*>\s*<!DOCTYPE[^>]*>\s*<svg[^>]*>\s*<metadata>(?:(?!</metadata>).)*<dc:title>gasbfo</dc:title>"
    rb"|%PDF-[\d.]+\n%\xac\xdc \xab\xba\n.*/Creator \(gasbfo\)"  # these four bytes are Matplotlib's signature
    rb"|%!PS[^\n]*\n(?:%%[^\n]*\n)*%%Creator: gasbfo\r?\n",
    re.DOTALL,
)
_NAMES_ITS_MAKER = frozendict(svg="Creator", pdf="Creator", ps="Creator", eps="Creator", png="Software")
_HAS_EXIF = ("jpg", "jpeg", "tif", "tiff", "webp", "avif")


def check_free(path: Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuse to replace what is not ours. An empty file, as from mktemp, has nothing to lose."""
    if path.exists() and not (path.is_file() and (path.stat().st_size == 0 or is_ours(path))):
        raise FileExistsError(f"{path} exists and is not {kind} of gasbfo's. Move it away, or write elsewhere.")


def save_page(page: str, path: Path) -> None:
    check_free(path, is_page, "a report")
    with whole_file(path, replace=True) as draft:
        draft.write_text(page, encoding="utf-8")


def is_page(path: Path) -> bool:
    content = path.read_bytes()
    after_its_end = content.partition(b"</html>")[2]
    return bool(_PAGE.match(content)) and not after_its_end.strip()


def save_figure(
    figure: Figure, name: str | os.PathLike[str], is_ours: Callable[[Path], bool] | None = None, **options: Any
) -> None:
    """As Matplotlib's `savefig`, whose options these are."""
    path, kind = Path(name), options.pop("format", None)
    if kind is None:
        kind = path.suffix[1:] or figure.canvas.get_default_filetype()
        path = path if path.suffix else path.with_name(f"{path.name}.{kind}")
    path, kind = path.resolve(), kind.lower()
    if kind in _NAMES_ITS_MAKER:
        options["metadata"] = {_NAMES_ITS_MAKER[kind]: MAKER} | (options.get("metadata") or {})
    elif kind in _HAS_EXIF:
        exif = Image.Exif()
        exif[ExifTags.Base.Software] = MAKER
        options["pil_kwargs"] = {"exif": exif} | (options.get("pil_kwargs") or {})
    check_free(path, is_ours or is_figure, "a figure")
    with whole_file(path, replace=True) as draft:
        Figure.savefig(figure, draft, format=kind, **options)


def is_figure(path: Path) -> bool:
    if _DRAWING.match(path.read_bytes()):
        return True
    try:
        with Image.open(path) as image:
            return MAKER in (image.info.get("Software"), image.getexif().get(ExifTags.Base.Software))
    except OSError:  # not a picture
        return False
