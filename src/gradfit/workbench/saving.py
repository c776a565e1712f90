"""A work file: a zip of `work.json` and the data files. Opening one runs nothing, and writes only to the store."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

from gradfit.errors import InputError
from gradfit.workbench.store import MOST_BYTES, MOST_MEGABYTES, Store, bare_name
from gradfit.workbench.work import Asked, File, View, Work

SUFFIX = ".gradfit"
FORMAT, VERSION = "gradfit-work", 1
_DOCUMENT = "work.json"
_MOST_DOCUMENT_BYTES = 50 * 10**6
_MOST_UNPACKED_BYTES = 5 * MOST_BYTES
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError)


def save_work(path: Path, store: Store, work: Work, view: View) -> None:
    document = {"format": FORMAT, "version": VERSION, "work": work.model_dump(), "view": view.model_dump()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_DOCUMENT, json.dumps(_with_bare_names(document), indent=1))
        for digest, file in {file.digest: file for file in work.files}.items():
            archive.write(store.path(file), digest)
        is_too_large = _is_too_large(archive)
    if is_too_large or path.stat().st_size > MOST_BYTES:
        raise InputError(
            f"The work would pass the limit of {MOST_MEGABYTES} MB, and could not be opened again. "
            "Remove the kept fits of other data."
        )


def load_work(content: bytes | bytearray, name: str, store: Store) -> tuple[Work, View]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if _is_too_large(archive):
                raise InputError(f"{name} unpacks to more than a work file may hold. Save the work again.")
            document = _with_bare_names(json.loads(_member(archive, _DOCUMENT)))
            _check_version(document, name)
            looks = dict(document["view"])  # some files hold there what is asked of the fit
            asked = {name: looks.pop(name) for name in Asked.model_fields if name in looks}
            work, view = Work.model_validate({"asked": asked} | document["work"]), View.model_validate(looks)
            for file in set(work.files):
                if store.add(_member(archive, file.digest), file.name) != file:
                    raise ValueError("the content is not what its digest says")
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged, or is not a work file. Save the work again.") from error
    return work, view


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more than its stated size is unpacked, which deflate allows and other methods do not."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("an unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)


def _is_too_large(archive: zipfile.ZipFile) -> bool:
    sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    is_one_too_large = sizes[_DOCUMENT] > _MOST_DOCUMENT_BYTES or max(sizes.values()) > MOST_BYTES
    return is_one_too_large or sum(sizes.values()) > _MOST_UNPACKED_BYTES


def _check_version(document: Any, name: str) -> None:
    if document["format"] != FORMAT:
        raise ValueError("another format")
    if document["version"] != VERSION:
        raise InputError(
            f"{name} is in version {document['version']!r:.20} of the format, and this gradfit reads "
            f"version {VERSION}. Upgrade gradfit."
        )


def _with_bare_names(part: Any) -> Any:
    """A work file tells nothing of its author's folders, and cannot put a path into exported code."""
    if isinstance(part, list | tuple):
        return list(map(_with_bare_names, part))
    if not isinstance(part, dict):
        return part
    if part.keys() == File.model_fields.keys() and isinstance(part["name"], str):
        return part | {"name": bare_name(part["name"])}
    return {key: _with_bare_names(value) for key, value in part.items()}
