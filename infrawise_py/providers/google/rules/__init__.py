"""The rules that hold on Google Cloud alone. One file per rule."""
