"""Assignments as Jupyter notebooks: writing them, and checking work from inside one."""
