"""Turning a file's bytes into text."""

from collections.abc import Collection

from gradfit.errors import InputError

# Given a free choice, the detector takes a short Chinese header for Korean.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030", "utf_16_le", "utf_16_be"]
CHOOSE_ENCODING = 'Save it as UTF-8, or give its encoding, as in encoding="shift_jis" (--encoding shift_jis).'


def detect_encoding(data: bytes, wanted: Collection[str], source: str) -> str:
    if data.isascii() and b"\0" not in data:
        return "utf_8"
    from charset_normalizer import CharsetMatch, from_bytes

    def merit(match: CharsetMatch) -> tuple[int, bool, bool, float]:
        text = str(match)
        typed = sum(name in text for name in wanted if not name.isascii())
        # The bytes of °C and µM are also rare Chinese characters, which the everyday set lacks.
        rare = match.encoding == "gb18030" and text.encode("gb2312", "ignore").isascii()
        return typed, match.encoding.startswith("utf"), not rare, -match.chaos

    matches = [m for m in from_bytes(data, cp_isolation=ENCODINGS, threshold=100) if _could_be_table(str(m))]
    if not matches:
        error = InputError(f"{source} is not text, a workbook or a Parquet file. {CHOOSE_ENCODING}")
        raise error.offering("not_text", {})
    return max(matches, key=merit).encoding


def decode(data: bytes, encoding: str, source: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        raise wrong_encoding(source, encoding) from error


def wrong_encoding(source: str, encoding: str) -> InputError:
    return InputError(f"{source} is not all in the encoding {encoding}. {CHOOSE_ENCODING}")


def _could_be_table(text: str) -> bool:
    """Any bytes decode as something: binary data has control codes, and false UTF-16 has no ASCII."""
    sample = text[:4096]
    controls = sum(character < " " and character not in "\t\n\r" for character in sample)
    return 8 * controls < len(sample) < 8 * len(sample.encode("ascii", "ignore"))
