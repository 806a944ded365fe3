"""Keeping Open CASCADE from opening the files that a STEP file names, which it would do wherever they are."""

import re

from softcg.formats.model_file import ModelFile

# Every entity from which it takes a file name, by its long and its short keyword.
_KEYWORDS = re.compile(
    rb"DOCUMENT_FILE|DCMFL|APPLIED_DOCUMENT_REFERENCE|APDCRF|APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT|AEIA"
    rb"|PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS|PDWAD",
    re.IGNORECASE,
)
_STRING = rb"\s*'((?:[^']|'')*+)'\s*"
_NAMED_FILE = re.compile(rb"(?:DOCUMENT_FILE|DCMFL)\s*\(" + _STRING)
_PRODUCT_WITH_DOCUMENTS = re.compile(
    rb"PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS\s*(\((?:'[^']*'|[^'();])*?),\s*\([\s#\d,]*\)\s*\)"
)


def without_external_files(file: ModelFile, data: bytes) -> bytes:
    """The text, with those entities given a keyword that means nothing. What they named is warned about."""
    names = [f"'{name.decode(errors='replace')}'" for name in dict.fromkeys(_NAMED_FILE.findall(data))]
    # A product may have a shape of its own besides its documents, so it stays, as a plain one.
    data, products = _PRODUCT_WITH_DOCUMENTS.subn(rb"PRODUCT_DEFINITION\1)", data)
    if names or products:
        listed = f": {', '.join(names[:5])}{', ...' * (len(names) > 5)}" if names else ""
        file.warn(f"the other files that it refers to are left out{listed}; export an assembly as one file")
    return _KEYWORDS.sub(b"UNREAD", data)
