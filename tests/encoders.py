"""Write pictures in the forms that people have them."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import tifffile
from PIL import Image


def saved(picture, kind, **options):
    buffer = io.BytesIO()
    picture = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def deep_png(pixels, tags=None):
    """Any EXIF follows the pixels, as some programs write it."""
    rows, columns, channels = np.atleast_3d(pixels).shape
    header = struct.pack(">IIBB3x", columns, rows, 16, (0, 4, 2, 6)[channels - 1])
    lines = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels), 1)
    late = chunk(b"eXIf", tags.tobytes()[6:]) if tags else b""
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", lines) + late + chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + chunks


def tiff(pixels, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, pixels, **options)
    return buffer.getvalue()


def heic(pixels, **options):
    """Lossless unless a quality is given. Of 16 bits, the top 10 are kept."""
    mode = {1: "L", 3: "RGB", 4: "RGBA"}[np.atleast_3d(pixels).shape[2]]
    mode += ";16" * (pixels.itemsize == 2)
    buffer, exact = io.BytesIO(), {"quality": -1, "chroma": 444, "matrix_coefficients": 0}
    if "quality" in options or pixels.ndim == 2:
        exact = {"quality": -1}
    options = {**exact, "enc_params": {"preset": "ultrafast"}, **options}
    pillow_heif.encode(mode, pixels.shape[1::-1], pixels.tobytes(), buffer, **options)
    return buffer.getvalue()


def opencv(suffix, pixels, *options):
    return cv2.imencode(suffix, pixels[..., ::-1] if pixels.ndim == 3 else pixels, options)[
        1
    ].tobytes()


def _converted(mode, kind):
    return lambda pixels: saved(Image.fromarray(pixels).convert(mode), kind)


def _grey(encode):
    return lambda pixels: encode(pixels) if pixels.ndim == 2 else None


def _wide(pixels, factor=257):
    return pixels * np.uint16(factor)


def _planar(pixels):
    planes = np.moveaxis(pixels, -1, 0)
    return tiff(planes, planarconfig="separate", photometric="rgb") if pixels.ndim == 3 else None


# Each takes 8-bit grey or RGB and loses nothing, or gives None if it cannot.
FORMS = {
    **{kind: lambda p, kind=kind: saved(p, kind) for kind in ("PNG", "BMP", "TIFF", "PPM")},
    "JPEG 2000": lambda p: saved(p, "JPEG2000"),
    "bare JPEG 2000": lambda p: saved(p, "JPEG2000", no_jp2=True),
    "WebP": lambda p: saved(p, "WEBP", lossless=True, method=0),
    "HEIC": heic,
    "GIF": _grey(lambda p: saved(p, "GIF")),
    "RGB": _converted("RGB", "PNG"),
    "RGBA": _converted("RGBA", "PNG"),
    "RGBA TIFF": _converted("RGBA", "TIFF"),
    "RGBA BMP": _converted("RGBA", "BMP"),
    "RGBA JPEG 2000": _converted("RGBA", "JPEG2000"),
    "CMYK TIFF": _converted("CMYK", "TIFF"),
    "grey with alpha": _grey(_converted("LA", "PNG")),
    **{f"palette {kind}": _grey(_converted("P", kind)) for kind in ("PNG", "BMP", "TIFF")},
    **{
        f"{way} TIFF": lambda p, way=way: saved(p, "TIFF", compression=way)
        for way in ("tiff_lzw", "packbits")
    },
    "BigTIFF in tiles": lambda p: tiff(p, bigtiff=True, tile=(32, 32)),
    "planar TIFF": _planar,
    "white is zero": _grey(lambda p: tiff(~p, photometric="miniswhite")),
    "plain PPM": lambda p: opencv(".pnm", p, cv2.IMWRITE_PXM_BINARY, 0) if p.size < 1e5 else None,
    **{f"{n}-bit PNG": lambda p, n=n: deep_png(_wide(p, 2 ** (n - 8))) for n in (8, 10, 12, 16)},
    "scaled to 12 bits": lambda p: deep_png(np.rint(p * (4095 / 255)).astype(np.uint16)),
    "12 bits with alpha": lambda p: deep_png(
        np.dstack([_wide(p, 16), np.full(p.shape[:2], 65535)])
    ),
    "16-bit TIFF": lambda p: tiff(_wide(p)),
    "12-bit big-endian TIFF": lambda p: tiff(_wide(p, 16), byteorder=">"),
    "12-bit deflated TIFF": lambda p: tiff(_wide(p, 16), byteorder=">", compression="zlib"),
    "12-bit LZW TIFF": lambda p: opencv(".tif", _wide(p, 16)),
    "12-bit tiled TIFF": lambda p: tiff(_wide(p, 16), tile=(32, 32)),
    "12-bit planar TIFF": lambda p: _planar(_wide(p, 16)),
    "16 bits, white is zero": _grey(lambda p: tiff(~_wide(p), photometric="miniswhite")),
    "16-bit PPM": lambda p: opencv(".pnm", _wide(p)),
    "10-bit PPM": lambda p: opencv(".pnm", _wide(p, 4)),
    "12-bit JPEG 2000": lambda p: opencv(
        ".jp2", _wide(p, 16), cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000
    ),
    "10-bit HEIC": lambda p: heic(_wide(p, 256)),
    "32-bit TIFF": _grey(lambda p: saved(p.astype(np.int32), "TIFF")),
    "float TIFF": _grey(lambda p: saved(p / np.float32(255), "TIFF")),
    "Pillow image": Image.fromarray,
    "floats": lambda p: p / 255,
    "32-bit floats": lambda p: p / np.float32(255),
    "big-endian array": lambda p: _wide(p).astype(">u2"),
    "unused alpha": lambda p: np.dstack([p, np.zeros(p.shape[:2], np.uint8)]),
    "one channel": _grey(lambda p: p[..., None]),
    "column-major array": np.asfortranarray,
}
