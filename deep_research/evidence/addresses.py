"""Normalises web addresses, so that one page has one address."""

import unicodedata
from functools import lru_cache
from urllib.parse import SplitResult, quote, unquote_to_bytes, urlsplit

# Only names that never choose a page. `ref`, `source`, `from` and `keyword` often do.
TRACKING_PREFIXES = ("utm_", "depth_1-utm_", "mtm_", "hsa_")
TRACKING = {
    *("gclid", "gclsrc", "dclid", "gbraid", "wbraid", "gad_source", "gad_campaignid", "srsltid"),
    *("_ga", "_gl", "fbclid", "igshid", "igsh", "msclkid", "twclid", "ttclid", "yclid", "ysclid"),
    *("mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "pk_campaign", "pk_kwd", "ref_src"),
    *("spm", "spm_id_from", "from_spmid", "vd_source", "bd_vid", "hmsr", "hmpl", "hmcu", "hmkw"),
    *("hmci", "share_source", "share_medium", "share_plat", "isappinstalled", "ops_request_misc"),
}
TRACKING_BY_SITE = {
    "baijiahao.baidu.com": {"wfr", "for"},
    "blog.csdn.net": {"request_id", "biz_id"},
    "mp.weixin.qq.com": {"scene", "srcid", "mpshare", "from", "sharer_shareid", "sharer_sharetime"},
    "twitter.com": {"s", "t"},
    "x.com": {"s", "t"},
    "youtu.be": {"si", "feature"},
    "youtube.com": {"si", "feature"},
}
DEFAULT_PORTS = {"http": 80, "https": 443}


def tidy_url(url: str) -> str:
    """Return the address to show and store, without tracking parameters or a place in the page."""
    if not (parts := _web_address(url)):
        return url
    host = _host(parts)
    page, _, fragment = url.partition("#")
    # After `#/` or `#!`, a script chooses the page.
    route = f"#{_untracked(fragment, host)}" if fragment.startswith(("/", "!")) else ""
    return _untracked(page, host) + route


@lru_cache(maxsize=8192)  # Each step of a change or a question asks this of every page read.
def page_identity(url: str) -> str:
    """Return a key that is the same for all the addresses of one page."""
    if not (parts := _web_address(tidy_url(url))):
        return url
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else parts.port
    pairs = [pair.replace("+", " ").partition("=") for pair in parts.query.split("&") if pair]
    # By name alone: the order of one name's values may matter.
    pairs.sort(key=lambda pair: _escaped(pair[0]))
    query = "&".join(f"{_escaped(name)}={_escaped(value)}" for name, _, value in pairs)
    route = parts.fragment if parts.fragment.strip("!/") else ""
    return f"{_host(parts)}:{port}{_path(parts.path)}?{query}#{_path(route)}"


def _web_address(url: str) -> SplitResult | None:
    try:
        parts = urlsplit(url)
        _ = parts.port  # Raises if it is no number.
    except ValueError:
        return None
    return parts if parts.scheme in DEFAULT_PORTS and parts.hostname else None


def _host(parts: SplitResult) -> str:
    labels = unicodedata.normalize("NFKC", parts.hostname or "").rstrip(".").split(".")
    # Not the `idna` codec, which takes faß.de for fass.de.
    labels = [x if x.isascii() else f"xn--{x.encode('punycode').decode()}" for x in labels]
    return ".".join(labels[1:] if labels[0] == "www" and len(labels) > 2 else labels)


def _untracked(address: str, host: str) -> str:
    start, _, query = address.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _tracks(pair.partition("=")[0].lower(), host)]
    if kept == pairs:
        return address
    return f"{start}?{'&'.join(kept)}" if any(kept) else start


def _tracks(name: str, host: str) -> bool:
    on_site = name in TRACKING_BY_SITE.get(host, ())
    return on_site or name in TRACKING or name.startswith(TRACKING_PREFIXES)


def _path(path: str) -> str:
    return "/".join(map(_escaped, path.rstrip("/").split("/")))


def _escaped(text: str) -> str:
    """Percent-encode the text by bytes, since older Chinese sites escape GBK and not UTF-8."""
    return quote(unquote_to_bytes(text.encode(errors="surrogatepass")), safe="")
