from typing import Any

from django.db.migrations import RunSQL


class SqlFor(RunSQL):
    """SQL that only one kind of database runs."""

    def __init__(self, vendor: str, *sql: Any) -> None:
        super().__init__(*sql)
        self.vendor = vendor

    def database_forwards(self, app_label: str, schema_editor: Any, *states: Any) -> None:
        if schema_editor.connection.vendor == self.vendor:
            super().database_forwards(app_label, schema_editor, *states)

    def database_backwards(self, app_label: str, schema_editor: Any, *states: Any) -> None:
        if schema_editor.connection.vendor == self.vendor:
            super().database_backwards(app_label, schema_editor, *states)
