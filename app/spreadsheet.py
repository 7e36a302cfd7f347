"""Text for files that people open in a spreadsheet."""


def as_text(cell: str | None) -> str | None:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell and cell.lstrip(" ")[:1] in tuple("=+-@\t\r\n") else cell
