"""The coupled experiments: sets trained on the test atmosphere, run in it and scored against its chemistry."""
