"""What each table says, in a form that knows no file format."""
