"""What traitfuse refuses as too large. docs/formats.md states the same numbers."""

MAX_PIXELS = 66_000_000  # a phone's "64 megapixels" are a little more than that
MIN_SIDE = 24  # pixels
MAX_IMAGE_BYTES = 400 * 2**20  # such a photo fits uncompressed, in 16-bit colour
MAX_JPEG_SCANS = 100  # a progressive JPEG has about ten
MAX_JPEG_2000_TILES = 10_000  # the largest image has 4,000 of 128 pixels a side
MIN_DPI, MAX_DPI = 100, 4000
MAX_PARTS = 64  # in one enrolment, verification or search
MAX_NAME = 200  # characters, of a subject or a position
MAX_BODY_BYTES = 80 * 2**20  # of an HTTP request; three phone photos fit
MAX_BODY_PIXELS = 200_000_000  # of all its images
MAX_TEXT_BYTES = 4096  # of one of its other fields
MAX_TOP, MAX_PAGE = 100, 1000  # candidates, and subjects or events, in one answer
MAX_KEY_FILE_BYTES = 2**20
MAX_RECIPE_BYTES = 2**20
MAX_MANIFEST_BYTES = 512 * 2**20
MAX_PATTERN_FIELDS = 8  # each one more multiplies the ways in which a path can be split
MAX_MODEL_BYTES = 2**30
MAX_SCORE_BYTES = 2**31
MAX_GIVEN_SCORE = 1e100  # so that squares and sums stay finite
MAX_PACKING = 100  # an archive's unpacked size over its own; scores pack to about a half
