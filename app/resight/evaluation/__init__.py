"""Accuracy on labelled data, under the field's protocols."""
