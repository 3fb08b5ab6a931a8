"""Pictures of what a student's own code does: `draw` makes them, and `to_html` shows them."""

from layerlab.student.pictures.gallery import Gallery, draw, read_picture_files
from layerlab.student.pictures.html import to_html, to_page

__all__ = ["Gallery", "draw", "read_picture_files", "to_html", "to_page"]
