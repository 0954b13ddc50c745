"""Converts a person's rich message to Markdown and the files in it. A block of an unknown type gives its text."""

import re
from collections.abc import Iterator

from adapters.app.system.json_type import Json

MARKS = {
    "bold": ("**", "**"),
    "italic": ("*", "*"),
    "strikethrough": ("~~", "~~"),
    "spoiler": ("||", "||"),
    "marked": ("==", "=="),
    "underline": ("<u>", "</u>"),
    "subscript": ("<sub>", "</sub>"),
    "superscript": ("<sup>", "</sup>"),
}
MEDIA = ("photo", "video", "animation", "audio", "document", "voice_note")
ALIGNMENTS = {"center": ":-:", "right": "--:"}


def markdown(message: Json) -> str:
    """Returns the rich message's text as Markdown."""
    return _blocks(message.get("blocks", []))


def media(part: Json) -> Iterator[Json]:
    """Yields each file in order, in the shape that it has in an ordinary message."""
    if (kind := part.get("type")) in MEDIA and kind in part:
        yield {kind.removesuffix("_note"): part[kind]}
    for inner in (*part.get("blocks", ()), *part.get("items", ())):
        yield from media(inner)


def _blocks(blocks: list[Json], between: str = "\n\n") -> str:
    return between.join(filter(None, map(_block, blocks)))


def _block(block: Json) -> str:
    text, inner = _text(block.get("text")), block.get("blocks", [])
    match kind := block.get("type"):
        case "heading":
            return f"{'#' * block.get('size', 1)} {text}"
        case "pre":
            code = _text(block.get("text"), styled=False)
            fence = _ticks(code, 3)
            return f"{fence}{block.get('language', '')}\n{code}\n{fence}"
        case "divider":
            return "---"
        case "mathematical_expression":
            return f"$$\n{block.get('expression', '')}\n$$"
        case "list":
            return "\n".join(map(_item, block.get("items", ())))
        case "blockquote" | "expandable_blockquote" | "pullquote":
            quoted = _paragraphs(text, _blocks(inner), _credit(block))
            return "\n".join(f"> {line}".rstrip() for line in quoted.split("\n"))
        case "table":
            text = _table(block.get("cells", []))
        case "details":
            text = f"**{_text(block.get('summary'))}**"
        case "map":
            text = (
                f"[A map] {', '.join(str(block.get('location', {}).get(each)) for each in ('latitude', 'longitude'))}"
            )
        case "buttons":
            text = " ".join(map(_button, block.get("buttons", ())))
        case str() if kind in MEDIA:
            name = "" if kind == "photo" else block.get(kind, {}).get("file_name", "")
            text = f"[Attached: {name or kind.replace('_', ' ')}]"
    caption = block.get("caption")
    return _paragraphs(text, _blocks(inner), _text(caption), _credit(caption) if isinstance(caption, dict) else "")


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _credit(part: Json) -> str:
    return f"— {_text(part['credit'])}" if part.get("credit") else ""


def _item(item: Json) -> str:
    marker = f"{item.get('label', item['value'])}".rstrip(".)") + ". " if "value" in item else "- "
    box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
    return marker + box + _blocks(item.get("blocks", []), "\n").replace("\n", "\n" + " " * len(marker))


def _table(cells: list[list[Json]]) -> str:
    """Writes a table as Markdown, which has no merged cells, so the cells that one covers stay empty."""
    grid: dict[tuple[int, int], str] = {}
    sides: dict[int, str] = {}
    for row, line in enumerate(cells):
        column = 0
        for cell in line:
            while (row, column) in grid:
                column += 1
            for down in range(min(cell.get("rowspan", 1), len(cells) - row)):
                grid |= {(row + down, column + across): "" for across in range(cell.get("colspan", 1))}
            grid[row, column] = _text(cell.get("text")).replace("|", "\\|").replace("\n", "<br>")
            sides[column] = ALIGNMENTS.get(cell.get("align", ""), "---")
    columns = range(max((column + 1 for _, column in grid), default=0))
    rows = [[grid.get((row, column), "") for column in columns] for row in range(len(cells))]
    if not (cells and any(cell.get("is_header") for cell in cells[0])):
        rows.insert(0, ["" for _ in columns])
    rows.insert(1, [sides.get(column, "---") for column in columns])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if grid else ""


def _text(value: object, *, styled: bool = True) -> str:
    if isinstance(value, list):
        return "".join(_text(each, styled=styled) for each in value)
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    kind = value.get("type", "") if styled else ""
    text = _text(value.get("text") or value.get("alternative_text"), styled=styled and kind != "code")
    match kind:
        case "code":
            ticks, gap = _ticks(text, 1), " " if "`" in text else ""
            return f"{ticks}{gap}{text}{gap}{ticks}"
        case "url" if value.get("url", text) != text:
            return f"[{text}]({value['url']})"
        case "mathematical_expression":
            return f"${value.get('expression', '')}$"
        case "button":
            return _button(value.get("button", {}))
    if kind not in MARKS or not (core := text.strip()):
        return text
    return text.replace(core, core.join(MARKS[kind]), 1)  # a mark beside a space would be no mark


def _button(button: Json) -> str:
    return f"[{_text(button.get('text'))}]" + (f"({button['url']})" if "url" in button else "")


def _ticks(code: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", code))])
