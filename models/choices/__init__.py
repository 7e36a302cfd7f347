"""What a student will choose: majors and courses."""
