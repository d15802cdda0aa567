"""Tables and reports in each file format. Every piece of text is escaped here."""
