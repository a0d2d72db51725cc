"""Triton's interpreter, mended until it can say what any kernel for an Ascend card means."""
