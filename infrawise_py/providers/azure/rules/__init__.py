"""The rules that hold on Azure alone. One file per rule."""
