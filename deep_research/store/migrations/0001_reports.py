"""Creates the first schema. These models are frozen: a later change gets its own migration."""

import peewee as pw


def up(migrator: object, db: pw.Database) -> None:
    class Table(pw.Model):
        class Meta:
            database = db

    class Report(Table):
        id = pw.TextField(primary_key=True)
        topic = pw.TextField()
        title = pw.TextField()
        language = pw.TextField()
        date = pw.TextField()
        status = pw.TextField()
        depth = pw.TextField()
        options = pw.TextField()
        defaults = pw.TextField()
        token_budget = pw.BigIntegerField(null=True)
        edition = pw.IntegerField()
        request = pw.TextField()
        questions = pw.TextField()
        error = pw.TextField(null=True)
        created_at = pw.DoubleField(index=True)
        prompt_tokens = pw.BigIntegerField()
        completion_tokens = pw.BigIntegerField()
        model_calls = pw.IntegerField()
        searches = pw.IntegerField()
        cost_usd = pw.DoubleField(null=True)

        class Meta:
            indexes = ((("status", "created_at"), False),)

    class Section(Table):
        report = pw.ForeignKeyField(Report, on_delete="CASCADE", index=False)
        id = pw.IntegerField()
        position = pw.IntegerField()
        title = pw.TextField()
        description = pw.TextField()
        research = pw.BooleanField()
        text = pw.TextField(null=True)
        claims = pw.TextField()
        passage_count = pw.IntegerField()

        class Meta:
            primary_key = pw.CompositeKey("report", "id")

    class Passage(Table):
        report = pw.ForeignKeyField(Report, on_delete="CASCADE", index=False)
        id = pw.BigIntegerField()
        section_id = pw.IntegerField()
        url = pw.TextField()
        title = pw.TextField()
        text = pw.TextField()
        date = pw.TextField()
        site = pw.TextField()
        heading = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("report", "id")

    class Step(Table):
        id = pw.TextField(primary_key=True)
        report = pw.ForeignKeyField(Report, on_delete="CASCADE")
        kind = pw.TextField()
        section_id = pw.IntegerField()
        edition = pw.IntegerField()
        state = pw.TextField()
        owner = pw.TextField(null=True, index=True)
        token = pw.TextField(null=True)
        attempt = pw.IntegerField()
        failures = pw.IntegerField()
        crashes = pw.IntegerField()
        due = pw.DoubleField()
        error = pw.TextField(null=True)
        started_at = pw.DoubleField(null=True)
        finished_at = pw.DoubleField(null=True)
        inputs = pw.TextField()
        tokens = pw.BigIntegerField()
        queries = pw.TextField()
        warnings = pw.TextField()

    class Call(Table):
        step = pw.ForeignKeyField(Step, on_delete="CASCADE", index=False)
        key = pw.TextField()
        value = pw.TextField()

        class Meta:
            primary_key = pw.CompositeKey("step", "key")

    class Worker(Table):
        id = pw.TextField(primary_key=True)
        host = pw.TextField()
        pid = pw.BigIntegerField()
        started = pw.BooleanField()
        fingerprint = pw.TextField()
        beat = pw.BigIntegerField()
        seen_at = pw.DoubleField()
        key_refused = pw.BooleanField()
        retired = pw.BooleanField()

    db.create_tables([Report, Section, Passage, Step, Call, Worker])
