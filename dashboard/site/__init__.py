"""Provide what every feature builds on: access, the audit log, backups, exports, and the parts of pages."""
