"""Writes out what a page's forms are filled in with, and tags tables that are built of boxes."""

from deep_research.evidence.reading.html_tree import Element, set_text
from deep_research.evidence.text import clean

# Elsewhere a field is most often a search box, whose value is only a prompt. Markup is for embedding.
FILLED_IN = (
    "(//input[@value][not(@type) or @type='text' or @type='number' or @type='date'"
    " or @type='email' or @type='tel'] | //select[.//option/@selected] | //textarea[text()])"
    "[not(contains(concat(., @value), '</'))]"
    "[@readonly or @disabled or ancestor::td or ancestor::p or ancestor::label"
    " or preceding-sibling::*[1][self::label]]"
)
TAGS_BY_ROLE = {
    "row": "tr",
    "cell": "td",
    "gridcell": "td",
    "columnheader": "th",
    "rowheader": "th",
}


def write_fields(root: Element) -> None:
    """Replace each field with its value. A style that hides the field goes on hiding that."""
    for field in root.xpath(FILLED_IN):
        chosen = [option.text_content() for option in field.xpath(".//option[@selected]")]
        value = "; ".join(chosen) or field.get("value") or field.text_content()
        looks = {name: field.get(name) for name in ("class", "id", "style", "hidden")}
        set_text(field, f" {value} ")
        field.tag = "span"
        field.attrib.update({name: clean(said) for name, said in looks.items() if said is not None})


def tag_tables(root: Element) -> None:
    """Turn what says that it is a table, by its `role`, into one."""
    for table in root.xpath("//*[@role='table' or @role='grid'][not(self::table or .//table)]"):
        table.tag = "table"
        for part in table.xpath(".//*[@role]"):
            part.tag = TAGS_BY_ROLE.get(part.get("role"), part.tag)
            if across := part.get("aria-colspan", ""):
                part.set("colspan", clean(across))
