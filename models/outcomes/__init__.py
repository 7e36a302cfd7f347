"""How a student will do in a course: grades and pass chances."""
