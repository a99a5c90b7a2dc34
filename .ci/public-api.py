"""Lists the public API of the `lanelift` crate, from the pages that `cargo doc` wrote into the folder given.

The pages show re-exported items and automatic traits too, so a change to either shows in the listing.
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

AUTOMATIC = {"Send", "Sync", "Unpin", "UnwindSafe", "RefUnwindSafe"}


def plain(markup: str) -> str:
    """The text of a declaration, on one line."""
    text = html.unescape(re.sub(r"<summary.*?</summary>|<[^>]*>", "", markup.replace("<div", " <div")))
    return " ".join(text.split()).replace("( ", "(").replace(", )", ")").removesuffix(" ⓘ")


def headers(markup: str) -> list[str]:
    return [plain(found) for found in re.findall(r'<h[34] class="code-header">(.*?)</h[34]>', markup, re.DOTALL)]


def traits(markup: str) -> set[str]:
    return {found[1] for header in headers(markup) if (found := re.match(r"impl\S* (.+) for ", header))}


def describe(page: str) -> Iterator[str]:
    """The declaration, the methods, and the traits of the item on a page."""
    declaration = re.search(r'<pre class="rust item-decl">(.*?)</pre>', page, re.DOTALL)
    if declaration is None:
        return
    yield from (line for line in map(plain, declaration[1].replace("]<", "] <").splitlines()) if line)
    own, _, automatic = page.partition('id="blanket-implementations"')[0].partition('id="synthetic-implementations"')
    yield from sorted(header for header in headers(own) if header.startswith("pub "))
    held = traits(own) - {"StructuralPartialEq"} | traits(automatic) & AUTOMATIC
    if held:
        yield "is " + " + ".join(sorted(held))


def main() -> None:
    folder = Path(sys.argv[1])
    for path in sorted(folder.rglob("*.*.html")):
        lines = list(describe(path.read_text(encoding="utf-8")))
        if lines:
            name = "::".join([*path.relative_to(folder.parent).parts[:-1], path.name.split(".")[1]])
            print(name, *lines, sep="\n    ")


if __name__ == "__main__":
    main()
