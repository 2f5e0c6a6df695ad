"""Users' files and arrays, turned into checked values or into an error that names the cause."""
