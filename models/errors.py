"""Errors whose message is written for the user."""


class CoursecastError(Exception):
    """Says what is wrong and what to do about it."""


class UnsupportedError(CoursecastError):
    """The data cannot support a task."""


class ArtifactError(CoursecastError):
    """A stored version is missing, damaged or of a format that this release cannot read."""
