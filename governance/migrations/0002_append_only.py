"""Records can be added, never changed.

SQLite drops a table's triggers when Django rebuilds it, so a later migration that alters
`Record` must create them again. A test holds that.
"""

from django.db import migrations

from governance.migrations import SqlFor

REFUSE = "SELECT RAISE(ABORT, 'audit records are append-only')"
TRIGGERS = {
    "record_no_update": "BEFORE UPDATE ON governance_record",
    "record_no_delete": "BEFORE DELETE ON governance_record",
    # INSERT OR REPLACE deletes a row without firing the delete trigger.
    "record_no_replace": """BEFORE INSERT ON governance_record WHEN EXISTS (
        SELECT 1 FROM governance_record WHERE id = NEW.id OR (tenant = NEW.tenant AND seq = NEW.seq)
    )""",
}
IN_POSTGRESQL = [
    """CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF EXISTS (SELECT FROM governance_record) THEN
            RAISE integrity_constraint_violation USING MESSAGE = 'audit records are append-only';
        END IF;
        RETURN NULL;
    END $$""",
    *(
        f"CREATE TRIGGER record_no_{verb} BEFORE {verb} ON governance_record "
        f"FOR EACH {unit} EXECUTE FUNCTION refuse_change()"
        for verb, unit in (("update", "ROW"), ("delete", "ROW"), ("truncate", "STATEMENT"))
    ),
]


class Migration(migrations.Migration):
    dependencies = [("governance", "0001_initial")]

    operations = [
        SqlFor(
            "sqlite",
            [
                f"CREATE TRIGGER {name} {when} BEGIN {REFUSE}; END"
                for name, when in TRIGGERS.items()
            ],
            [f"DROP TRIGGER {name}" for name in TRIGGERS],
        ),
        SqlFor("postgresql", IN_POSTGRESQL, "DROP FUNCTION refuse_change CASCADE"),
    ]
