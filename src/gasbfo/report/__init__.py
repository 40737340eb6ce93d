"""A study as one HTML page that opens offline, and as figures."""

from gasbfo.extras import needs_extra

with needs_extra("report"):
    from gasbfo.report.report import Report

__all__ = ["Report"]
