"""Every relative link in the Markdown files leads to a file, and to a heading if it names one."""

import os
import re
import unittest
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

SOURCE = Path(os.environ["GPUSIM_SOURCE_DIR"])
PAGES = sorted([*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```$", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to the headings."""
    seen = Counter()
    for heading in re.findall(r"(?m)^#+ (.*)$", prose(page)):
        name = re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def links(page):
    """The file and the anchor of each relative link."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        url = urlsplit(link)
        if not url.scheme:
            yield (page.parent / unquote(url.path) if url.path else page), url.fragment


class LinksTest(unittest.TestCase):
    def test_links_resolve(self):
        for page in PAGES:
            for target, anchor in links(page):
                with self.subTest(page=page.name, link=f"{target.name}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, list(anchors(target)))

    def test_the_readme_links_to_every_page(self):
        manual = set(SOURCE.glob("docs/*.md"))
        self.assertTrue(manual)
        self.assertEqual(manual - {target for target, _ in links(SOURCE / "README.md")}, set())


if __name__ == "__main__":
    unittest.main()
