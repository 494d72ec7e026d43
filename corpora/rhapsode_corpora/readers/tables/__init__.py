"""Tables: delimited text, workbooks and SQLite."""
