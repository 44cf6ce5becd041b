"""Arrays as other programs describe them."""

from pathlib import Path
from xml.etree import ElementTree

from rtloc.array.keys import ArrayFile
from rtloc.errors import InputError
from rtloc.tomlfile import MAX_BYTES


def read_acoular(path: Path) -> ArrayFile:
    """Every `pos` element, in the document's order."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over 1 MB, too large to be an array; check the name")
        elements = list(ElementTree.parse(path).iter("pos"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from None
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}; correct that line") from None
    form = '<pos x="-0.05" y="0" z="0"/>, in metres'
    if not elements:
        raise InputError(f"{path} lists no microphones; give each as {form}")
    rows = []
    for number, pos in enumerate(elements):
        try:
            rows.append([float(pos.attrib["x"]), float(pos.attrib["y"]), float(pos.get("z", 0))])
        except (KeyError, ValueError):
            raise InputError(
                f"{path}: microphone {number} (counting from 0) is {pos.attrib}; write it as {form}"
            ) from None
    return ArrayFile(positions_m=rows)
