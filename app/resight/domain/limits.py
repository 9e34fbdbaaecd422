"""The most that one request may hold. Each sits well above real use; docs/api.md lists them."""

MIB = 2**20

REQUEST_BYTES = 1024 * MIB
JSON_BYTES = 128 * MIB
HELD_BYTES = 2 * REQUEST_BYTES
"""Of all requests together. Beyond it they are asked to come back."""
SPOOLED_BYTES = 64 * 1024 * MIB
"""Of footage or an archive, which goes to disk as it arrives."""
OPEN_REQUESTS = 1_000
WAITING_WRITES = 128
WAITING_JOBS = 10_000
FORM_FIELDS = 2_000
FRAMES = 10_000
STILLS = 1_000
PICTURE_PIXELS = 120_000_000
CLIP_FRAME_PIXELS = 4096 * 2304
REQUEST_PIXELS = 5_000_000_000
SMALLEST_SIDE = 8
ARCHIVE_BYTES = 1024 * MIB
ARCHIVE_RATIO = 200
"""Pictures and vectors compress far less than this. It applies from 64 MiB inflated."""
ZIP_MEMBERS = 4 * FRAMES
"""Folders and desktop litter count as members too."""

DIMENSIONS = 4096
SET_VECTORS = 1_000
BATCH_TRACKLETS = 100_000
VECTOR_MAGNITUDE = 1e12
"""Squared distances between larger values overflow float32."""
METADATA_BYTES = 16 * 1024
METADATA_DEPTH = 32
LABEL_CHARACTERS = 200
MATCHES = 1_000
PAGE = 1_000

TRACK_ROWS = 20_000_000
"""A day at 25 frames a second, with nine people in view throughout."""
TRACKS = 100_000
TRACK_LINE_CHARACTERS = 4_096
FOOTAGE_FRAMES = 100_000_000
FOOTAGE_ZIP_READ_BYTES = 64 * MIB
"""Of one frame in a zip of frames, and of its directory: about a million short names."""
FOOTAGE_CROP_BYTES = 2048 * MIB
"""Of the crops held for all the people in view at one moment."""
