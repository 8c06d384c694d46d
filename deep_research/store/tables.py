"""Defines the tables as they are today. No model is bound: each query is given its database."""

import json
import re
from typing import Any

import peewee as pw

from deep_research.core.tables import QueryResult
from deep_research.messages import Message

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class StorableText(pw.TextField):
    """Drops what a database would refuse, so that no stray character can stop a checkpoint."""

    def db_value(self, value: str | None) -> str | None:
        return None if value is None else UNSTORABLE.sub("", value)


class JsonText(StorableText):
    """Stores JSON in a text column, which both databases treat alike. A list is read as a tuple."""

    def db_value(self, value: Any) -> str | None:
        return super().db_value(json.dumps(value, ensure_ascii=False))

    def python_value(self, value: str | None) -> Any:
        loaded = json.loads(value or "null")  # An outer join may have found no row.
        return tuple(loaded) if isinstance(loaded, list) else loaded


class RecordText(JsonText):
    """Stores a record as its JSON. `rows` reads it back, since its type depends on the row."""

    def db_value(self, value: Any) -> str | None:
        return super().db_value(value.to_json())


class MessageText(JsonText):
    """Stores a message, a tuple of messages or None as JSON."""

    def db_value(self, value: Any) -> str | None:
        if isinstance(value, tuple):
            return super().db_value([message.to_json() for message in value])
        return super().db_value(value and value.to_json())

    def python_value(self, value: str | None) -> Any:
        saved = super().python_value(value)
        if isinstance(saved, tuple):
            return tuple(map(Message.from_json, saved))
        return None if saved is None else Message.from_json(saved)


class ResultText(JsonText):
    """Stores a query's result, or None, as JSON."""

    def db_value(self, value: Any) -> str | None:
        return super().db_value(value and value.to_json())

    def python_value(self, value: str | None) -> Any:
        saved = super().python_value(value)
        return saved and QueryResult.from_json(saved)


class ReportRow(pw.Model):
    id = StorableText(primary_key=True)
    topic = StorableText()
    title = StorableText()
    language = StorableText()
    date = StorableText()
    status = StorableText()
    depth = StorableText()
    options = JsonText()
    defaults = JsonText()
    token_budget = pw.BigIntegerField(null=True)
    sources = JsonText()
    borrows_private = pw.BooleanField()
    intranet_pages = JsonText()
    instructions = StorableText()
    reader = StorableText()
    words = pw.IntegerField(null=True)
    questions = JsonText()
    error = MessageText()
    created_at = pw.DoubleField()
    version = pw.IntegerField()
    bibliography = JsonText()
    outline = JsonText()
    """This holds the `[id, run_id]` of each section that the report now shows, in order."""

    class Meta:
        table_name = "report"


class RunRow(pw.Model):
    report_id = StorableText()
    id = pw.IntegerField()
    kind = StorableText()
    request = RecordText()
    findings = RecordText()
    state = StorableText()
    error = MessageText()
    created_at = pw.DoubleField()
    prompt_tokens = pw.BigIntegerField()
    completion_tokens = pw.BigIntegerField()
    model_calls = pw.IntegerField()
    searches = pw.IntegerField()
    cost_usd = pw.DoubleField(null=True)

    class Meta:
        table_name = "run"
        primary_key = pw.CompositeKey("report_id", "id")


class ConversationRow(pw.Model):
    """The author's conversation is large, so it is kept apart from the run that every poll loads."""

    report_id = StorableText()
    run_id = pw.IntegerField()
    content = RecordText()

    class Meta:
        table_name = "conversation"
        primary_key = pw.CompositeKey("report_id", "run_id")


class VersionRow(pw.Model):
    report_id = StorableText()
    number = pw.IntegerField()
    run_id = pw.IntegerField()
    created_at = pw.DoubleField()
    title = StorableText()
    date = StorableText()
    sections = JsonText()
    bibliography = JsonText()

    class Meta:
        table_name = "version"
        primary_key = pw.CompositeKey("report_id", "number")


class SectionRow(pw.Model):
    report_id = StorableText()
    run_id = pw.IntegerField()
    id = pw.IntegerField()
    title = StorableText()
    description = StorableText()
    research = pw.BooleanField()
    text = StorableText(null=True)
    claims = JsonText()
    evidence = JsonText()
    by_user = pw.BooleanField()
    steps = JsonText()
    gaps = JsonText()
    suggestion = StorableText()
    public_brief = StorableText(null=True)

    class Meta:
        table_name = "section"
        primary_key = pw.CompositeKey("report_id", "run_id", "id")


class SourceRow(pw.Model):
    report_id = StorableText()
    id = StorableText()
    address = StorableText()
    """This is a digest of the canonical address, which may itself be too long for an index."""
    url = StorableText()
    title = StorableText()
    paper = JsonText()
    run_id = pw.IntegerField()
    """This is the run that first read the source."""
    lent = pw.BooleanField(default=False)
    """The row is a copy of an earlier report's."""
    read_at = pw.DoubleField()
    content = pw.BlobField()
    """This is the whole document as JSON, compressed with zlib."""
    tables = pw.BlobField(null=True)
    """These are a spreadsheet's data tables, as `tables_as_bytes` writes them."""

    class Meta:
        table_name = "source"
        primary_key = pw.CompositeKey("report_id", "id")


class PictureRow(pw.Model):
    report_id = StorableText()
    id = StorableText()
    reader = StorableText()
    """This is the name of the model that read the picture, or "ocr"."""
    blocks = StorableText()
    image = pw.BlobField()
    tokens = pw.IntegerField()

    class Meta:
        table_name = "picture"
        primary_key = pw.CompositeKey("report_id", "id")


class PassageRow(pw.Model):
    report_id = StorableText()
    id = pw.BigIntegerField()
    source_id = StorableText(null=True)
    url = StorableText()
    title = StorableText()
    text = StorableText()
    date = StorableText()
    site = StorableText()
    heading = StorableText()
    page = pw.IntegerField(null=True)
    page_kind = StorableText()
    sheet = StorableText()
    cited_as = StorableText()
    rows = StorableText()
    sheet_rows = StorableText()
    result = ResultText()
    picture = StorableText()

    class Meta:
        table_name = "passage"
        primary_key = pw.CompositeKey("report_id", "id")


class StepRow(pw.Model):
    id = StorableText(primary_key=True)
    report_id = StorableText()
    run_id = pw.IntegerField()
    kind = StorableText()
    section_id = pw.IntegerField()
    priority = pw.IntegerField()
    state = StorableText()
    owner = StorableText(null=True)
    token = StorableText(null=True)
    attempt = pw.IntegerField()
    failures = pw.IntegerField()
    crashes = pw.IntegerField()
    due = pw.DoubleField()
    delay = pw.DoubleField()
    error = MessageText()
    started_at = pw.DoubleField(null=True)
    finished_at = pw.DoubleField(null=True)
    inputs = JsonText()
    tokens = pw.BigIntegerField()
    queries = JsonText()
    questions = JsonText()
    warnings = MessageText()

    class Meta:
        table_name = "step"


class CallRow(pw.Model):
    step_id = StorableText()
    key = StorableText()
    value = StorableText()

    class Meta:
        table_name = "call"
        primary_key = pw.CompositeKey("step_id", "key")


class WorkerRow(pw.Model):
    id = StorableText(primary_key=True)
    host = StorableText()
    pid = pw.BigIntegerField()
    started = pw.BooleanField()
    fingerprint = StorableText()
    beat = pw.BigIntegerField()
    seen_at = pw.DoubleField()
    key_refused = pw.BooleanField()
    retired = pw.BooleanField()

    class Meta:
        table_name = "worker"


class PaceRow(pw.Model):
    id = StorableText(primary_key=True)
    at = pw.DoubleField()
    """This is a time by the database's clock, from which `wait` and `rest` count their seconds."""
    wait = pw.DoubleField()
    rest = pw.DoubleField()

    class Meta:
        table_name = "pace"
