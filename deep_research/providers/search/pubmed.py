"""Searches PubMed through NCBI's E-utilities.

A result is the abstract, because publishers keep robots out.
"""

from functools import partial

import httpx2
import lxml.etree

from deep_research.messages import Message
from deep_research.providers.interfaces import SearchResult
from deep_research.providers.search.dates import RANGE_DAYS
from deep_research.providers.search.domain_filter import host_of, is_wanted
from deep_research.providers.search.rate_limits import PacedEngine
from deep_research.providers.search.scholarly import all_or_any, english_keywords, paper, xml_root
from deep_research.providers.search.web_engine import NoResultsError

SITE = "https://pubmed.ncbi.nlm.nih.gov"
CITABLE = "PubmedArticle[.//Abstract][not(.//PublicationType = 'Retracted Publication')]"


class PubMed(PacedEngine):
    @property
    def interval(self) -> float:
        """NCBI allows 3 requests a second, and 10 with a key."""
        return 0.12 if self.endpoint.key else 0.4

    def ask(self, query: str) -> list[SearchResult]:
        if not is_wanted(SITE, self.config):
            ruled_out = Message("engine_site_ruled_out", name=self.name, site=host_of(SITE))
            raise NoResultsError(ruled_out, searched=False)
        if not (ids := all_or_any(english_keywords(query, self.name), self._ids)):
            return []
        response = self._call("efetch", id=",".join(ids), retmode="xml")
        articles = xml_root(self, response, "PubmedArticleSet").xpath(CITABLE)
        by_id = {_text(article, "MedlineCitation/PMID"): article for article in articles}
        return [_result(number, by_id[number]) for number in ids if number in by_id]

    def _ids(self, term: str) -> list[str]:
        # Twice as many, since some have no abstract.
        form = {"term": term, "sort": "relevance", "retmax": str(2 * self.config.max_results)}
        if self.config.time_range:
            form |= {"datetype": "pdat", "reldate": str(RANGE_DAYS[self.config.time_range])}
        match self.checked(self._call("esearch", retmode="json", **form)):
            case {"esearchresult": {"idlist": list(ids)} as found} if "ERROR" not in found:
                return list(map(str, ids))
        raise self.endpoint.garbled()

    def _call(self, utility: str, **form: str) -> httpx2.Response:
        """Call a utility by POST, which keeps the key out of the address and so out of every log."""
        form |= {"db": "pubmed", "tool": "deep-research-mcp"}
        if self.endpoint.key:
            form["api_key"] = self.endpoint.key
        return self.request("POST", self.url(f"/entrez/eutils/{utility}.fcgi"), data=form)


def _result(number: str, record: lxml.etree._Element) -> SearchResult:
    text = partial(_text, record)
    for raised in record.iterfind(".//Abstract//sup"):
        raised.text = f"^{raised.text or ''}"  # Or ten to the sixth would read as 106.
    abstract = "\n\n".join(
        ": ".join(filter(None, [part.get("Label"), _text(part, ".")]))
        for part in record.iterfind(".//Abstract/AbstractText")
    )
    authors = (
        [_text(author, "LastName | CollectiveName"), _text(author, "ForeName")]
        for author in record.xpath(".//Article/AuthorList/Author[not(@ValidYN = 'N')]")
    )
    known = paper(
        authors,
        year=text(".//PubDate/Year | .//PubDate/MedlineDate")[:4],
        doi=text("PubmedData/ArticleIdList/ArticleId[@IdType = 'doi']"),
        journal=text(".//Journal/Title"),
        volume=text(".//JournalIssue/Volume"),
        issue=text(".//JournalIssue/Issue"),
        pages="-".join(record.xpath(".//StartPage/text() | .//EndPage/text()"))
        or text(".//MedlinePgn"),
    )
    # The day it came out online, or else the issue's, whose month is a word.
    date = "-".join(record.xpath(".//ArticleDate[1]/*/text()"))
    date = date or " ".join(reversed(record.xpath(".//PubDate[Day]/*/text()")))
    title = text(".//ArticleTitle").removesuffix(".")
    return SearchResult(f"{SITE}/{number}/", title, abstract, abstract, date, "PubMed", paper=known)


def _text(element: lxml.etree._Element, path: str) -> str:
    return str(element.xpath(f"normalize-space({path})"))


open_engine = partial(PubMed.open, "pubmed")
