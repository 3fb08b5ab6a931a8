"""Grades a whole class: finds each student's work in a download and keeps the results."""

from layerlab.classroom.run import ClassRun, grade_class

__all__ = ["ClassRun", "grade_class"]
