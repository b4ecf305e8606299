"""Indexes pages in the database named by the argument. The job is JSON on standard input: either
{"folders": {address: folder}}, or one page as {"url", "title", "text"}.

A row is a passage, so that a long chapter ranks by its best part. Japanese has no spaces, so it is
indexed as overlapping pairs of characters; query.sql splits a query in the same way."""

import json
import pathlib
import re
import sqlite3
import sys
import unicodedata

import lxml.html

PASSAGE = re.compile(r"\S.{0,500}[^ 。]{0,60}。?")
JAPANESE = re.compile("[\u3041-\u30fa\u30fc-\u9fff]+")
LISTS_OF_LINKS = re.compile(r"genindex.*|contents|search|py-modindex|changelog|index\.ja")


def pairs(match):
    run = match.group()
    return " " + " ".join(run[i : i + 2] for i in range(len(run) - 1)) + " "


def terms(text):
    return JAPANESE.sub(pairs, unicodedata.normalize("NFC", text))


def add(db, url, title, text):
    title = " ".join(title.split())
    heading = terms(title)
    passages = PASSAGE.findall(" ".join(text.split())) or [""]
    db.executemany("INSERT INTO docs VALUES (?, ?, ?, ?, ?)", ((url, title, p, heading, terms(p)) for p in passages))


def add_folder(db, address, folder):
    parser = lxml.html.HTMLParser(encoding="utf-8")
    for file in sorted(folder.rglob("*.html")):
        if LISTS_OF_LINKS.fullmatch(file.stem) or file == folder / "index.html":
            continue
        page = lxml.html.fromstring(file.read_bytes(), parser=parser)
        main = (page.xpath('//div[@role="main"]') or [page.body])[0]
        for contents in main.xpath('./div/div[@class="toc"]'):
            contents.drop_tree()
        add(db, f"{address}/{file.relative_to(folder)}", page.findtext(".//title", ""), main.text_content())


job = json.load(sys.stdin.buffer)
with sqlite3.connect(sys.argv[1], timeout=30) as db:
    db.execute("PRAGMA synchronous = OFF")
    db.execute(
        "CREATE VIRTUAL TABLE IF NOT EXISTS docs USING"
        " fts5(url UNINDEXED, title UNINDEXED, passage UNINDEXED, heading, terms, tokenize = 'porter unicode61')"
    )
    if "folders" in job:
        for address, folder in job["folders"].items():
            add_folder(db, address, pathlib.Path(folder))
    else:
        db.execute("DELETE FROM docs WHERE url = ?", (job["url"],))
        add(db, job["url"], job["title"], job["text"])
