"""DINOv2 with 8-bit matrix products over several frames at once, for CPUs with AVX-512 VNNI."""
