"""Rendered walking figures with a known step, for the demo and for tests. None is a real person.

The light client uses this, so it needs NumPy and Pillow alone.
"""

import colorsys
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from resight.domain.arrays import Crop, Floats

HEIGHT, WIDTH = 256, 128
"""The canvas that every length below is measured on. Shrinking it smooths the edges."""
MIDDLE, SHOULDER, HIP, ANKLE = 64, 50, 132, 238
SCENE_WIDTH = 384
STEP_PIXELS = 64

Colour = tuple[int, int, int]
Point = tuple[float, float]

SKINS = ((232, 190, 165), (205, 158, 125), (160, 112, 80), (105, 72, 52))
HAIRS = ((24, 21, 21), (72, 46, 30), (176, 142, 88), (150, 148, 146), (120, 58, 32))
TROUSERS = (
    (28, 28, 33), (62, 92, 142), (196, 178, 140), (34, 44, 84),
    (226, 224, 218), (104, 36, 42), (70, 88, 54),
)  # fmt: skip
SHOES = ((26, 25, 26), (232, 232, 228), (92, 58, 38))


@dataclass(frozen=True)
class Look:
    skin: Colour
    hair: Colour
    top: Colour
    trim: Colour
    trousers: Colour
    shoes: Colour
    bag: Colour | None
    pattern: int
    build: float
    long_hair: bool
    long_sleeves: bool
    shorts: bool

    @classmethod
    def of(cls, person: int) -> "Look":
        rng = np.random.default_rng([0, person])
        # Golden-ratio hues and lists of coprime lengths keep any few people far apart.
        hue = person * 0.618034
        saturation, value = ((0.85, 0.8), (0.75, 0.45), (0.45, 0.92))[person % 3]
        return cls(
            skin=SKINS[rng.integers(len(SKINS))],
            hair=HAIRS[rng.integers(len(HAIRS))],
            top=_hsv(hue, saturation, value),
            trim=_hsv(hue + 0.4, 0.15, 0.15 if value > 0.85 else 0.92),
            trousers=TROUSERS[person % len(TROUSERS)],
            shoes=SHOES[rng.integers(len(SHOES))],
            bag=_hsv(rng.random(), 0.7, rng.uniform(0.15, 0.7)) if rng.random() < 0.5 else None,
            pattern=person % 5,
            build=rng.uniform(0.88, 1.18),
            long_hair=rng.random() < 0.4,
            long_sleeves=rng.random() < 0.5,
            shorts=rng.random() < 0.3,
        )


def walk(
    person: int,
    camera: int = 0,
    frames: int = 40,
    step_frames: float = 13.0,
    phase: float = 0.0,
    size: tuple[int, int] = (128, 64),
    seed: int = 0,
) -> list[Crop]:
    """Render one person from the side, in crops of `size` (height, width).

    `phase` is the number of steps taken before frame 0. The legs cross at the frames
    `(k - phase) * step_frames` for every whole k, and are furthest apart halfway between.
    An infinite `step_frames` stands still. `seed` sets the noise and the place in the scene.
    """
    look = Look.of(person)
    body = _body(look, np.random.default_rng([1, person]))
    scene, light = _scene(np.random.default_rng([2, camera]))
    rng = np.random.default_rng([3, person, camera, seed])
    start = rng.uniform(0, SCENE_WIDTH)
    grain = 0.5 + 1.5 * rng.standard_normal((2 * size[0], 2 * size[1], 3), np.float32)
    crops = []
    for frame in range(frames):
        steps = phase + frame / step_frames
        left = round(start + STEP_PIXELS * steps) % SCENE_WIDTH
        canvas = scene.crop((left, 0, left + WIDTH, HEIGHT))
        _pose(canvas, look, body, math.pi * steps)
        picture = canvas.reduce(2) if size[0] < HEIGHT else canvas
        if camera % 2:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        pixels = np.asarray(picture.resize(size[::-1], Image.Resampling.BILINEAR)) * light
        row, column = rng.integers(size)
        pixels += grain[row : row + size[0], column : column + size[1]]
        crops.append(pixels.clip(0, 255).astype(np.uint8))
    return crops


def _pose(canvas: Image.Image, look: Look, body: Image.Image, angle: float) -> None:
    """Draw from the far side to the near. The far limbs are in shade, half a stride behind."""
    pen = ImageDraw.Draw(canvas)
    dip = round(3 * math.sin(angle) ** 2)
    _arm(pen, look, angle, dip, 0.7)
    _leg(pen, look, angle + math.pi, dip, 0.72)
    _leg(pen, look, angle, dip, 1.0)
    canvas.paste(body, (0, dip), body)
    _arm(pen, look, angle + math.pi, dip, 0.92)


def _leg(pen: ImageDraw.ImageDraw, look: Look, angle: float, dip: int, light: float) -> None:
    reach = STEP_PIXELS / 2 * math.sin(angle)
    lift = max(0.0, math.cos(angle))  # only the leg that swings forward leaves the ground
    x, y = MIDDLE - 2 + reach, ANKLE - 7 * lift
    knee = (MIDDLE + 1 + 0.55 * reach + 7 * lift, (HIP + y) / 2)
    girth = look.build
    _limb(pen, (x - 2, y + 6), (x + 15, y + 8), (6, 4), _shade(look.shoes, light))
    shin, widths = (look.skin, (8.5, 5.0)) if look.shorts else (look.trousers, (10 * girth, 7.0))
    _limb(pen, knee, (x, y - 2), widths, _shade(shin, light))
    _limb(pen, (MIDDLE, HIP + dip), knee, (16 * girth, 11 * girth), _shade(look.trousers, light))


def _arm(pen: ImageDraw.ImageDraw, look: Look, angle: float, dip: int, light: float) -> None:
    swing = math.sin(angle)
    elbow = (MIDDLE - 4 + 13 * swing, SHOULDER + 45 + dip)
    wrist = (elbow[0] + 8 + 12 * swing, elbow[1] + 34 - 4 * swing)
    skin, sleeve = _shade(look.skin, light), _shade(look.top, light)
    _limb(pen, wrist, (wrist[0] + 2, wrist[1] + 7), (4.5, 4), skin)
    _limb(pen, elbow, wrist, (6.5, 4.5), sleeve if look.long_sleeves else skin)
    _limb(pen, (MIDDLE - 3, SHOULDER + 11 + dip), elbow, (9 * look.build, 7), sleeve)


def _limb(pen: ImageDraw.ImageDraw, start: Point, end: Point, radii: Point, colour: Colour) -> None:
    """A tapered, round-ended bar, with a narrower, brighter one on it for its curve."""
    length = math.dist(start, end)
    across = ((start[1] - end[1]) / length, (end[0] - start[0]) / length)
    for scale, light in ((1.0, 0.78), (0.62, 1.0)):
        fill = _shade(colour, light)
        sides = []
        for (x, y), radius in ((start, scale * radii[0]), (end, scale * radii[1])):
            pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill)
            dx, dy = radius * across[0], radius * across[1]
            sides.append(((x + dx, y + dy), (x - dx, y - dy)))
        pen.polygon([*sides[0], *reversed(sides[1])], fill)


def _body(look: Look, rng: np.random.Generator) -> Image.Image:
    """What does not swing, on a clear ground: the head, the torso and a bag."""
    body = Image.new("RGBA", (WIDTH, HIP + 12))
    pen = ImageDraw.Draw(body)
    back, front = MIDDLE - 22 * look.build, MIDDLE + 21 * look.build
    if look.bag:
        pen.rounded_rectangle((back - 19, SHOULDER + 6, back + 8, SHOULDER + 66), 11, look.bag)
        pen.line((back - 17, SHOULDER + 40, back, SHOULDER + 38), _shade(look.bag, 0.5), 2)
    pen.rectangle((MIDDLE - 6, 34, MIDDLE + 7, SHOULDER), _shade(look.skin, 0.8))
    pen.rounded_rectangle((back + 3, HIP - 20, front - 3, HIP + 10), 9, look.trousers)
    pen.rounded_rectangle((back, SHOULDER - 5, front, HIP - 20), 18, look.top)
    pen.rounded_rectangle((back + 1, SHOULDER + 30, front - 1, HIP - 2), 4, look.top)
    _pattern(pen, look, back + 1, front - 1)
    if look.bag:
        strap = [(back + 6, SHOULDER + 2), (MIDDLE + 6, SHOULDER - 3), (front - 7, SHOULDER + 36)]
        pen.line(strap, _shade(look.bag, 0.7), 5, "curve")
    pen.ellipse((MIDDLE - 14, 4, MIDDLE + 16, 34), look.hair)
    pen.ellipse((MIDDLE - 3, 14, MIDDLE + 16, 41), look.skin)
    pen.polygon([(MIDDLE + 14, 22), (MIDDLE + 19, 30), (MIDDLE + 13, 32)], look.skin)
    pen.line((MIDDLE + 8, 23, MIDDLE + 13, 23), _shade(look.skin, 0.4), 2)
    if look.long_hair:
        pen.rounded_rectangle((MIDDLE - 18, 12, MIDDLE + 1, SHOULDER + 16), 9, look.hair)

    pixels = np.array(body, np.float32)
    roundness = 1.04 - 0.3 * np.minimum(1, ((np.arange(WIDTH) - MIDDLE - 4) / 28) ** 2)
    folds = 1 + 0.05 * _blotches(rng, body.size, (5, 14)) + 0.03 * _blotches(rng, body.size, (2, 2))
    pixels[..., :3] *= (roundness * folds)[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _pattern(pen: ImageDraw.ImageDraw, look: Look, back: float, front: float) -> None:
    """Plain, striped, banded, checked, or an open jacket."""
    if look.pattern in (1, 3):
        for y in range(SHOULDER + 12, HIP - 5, 13):
            pen.line((back, y, front, y), look.trim, 6 if look.pattern == 1 else 2)
    if look.pattern == 2:
        pen.rectangle((back, SHOULDER + 20, front, SHOULDER + 42), look.trim)
    if look.pattern == 3:
        for x in range(round(back) + 6, round(front), 11):
            pen.line((x, SHOULDER + 4, x, HIP - 3), look.trim, 2)
    if look.pattern == 4:
        pen.rounded_rectangle((front - 12, SHOULDER + 4, front, HIP - 3), 5, look.trim)


def _scene(rng: np.random.Generator) -> tuple[Image.Image, Floats]:
    """Return a wall over a pavement, repeating after `SCENE_WIDTH`, and the RGB gain."""
    size = (SCENE_WIDTH, HEIGHT)
    wall = _hsv(rng.random(), 0.14, rng.uniform(0.4, 0.65))
    ground = _hsv(rng.random(), 0.06, rng.uniform(0.5, 0.62))
    scene = Image.new("RGB", size, ground)
    pen = ImageDraw.Draw(scene)
    horizon = int(rng.integers(50, 115))
    pen.rectangle((0, 0, SCENE_WIDTH, horizon), wall)
    for x in range(20, SCENE_WIDTH, 96):
        pen.rectangle((x, 0, x + 44, horizon - 22), _shade(wall, rng.uniform(0.65, 1.15)))
    for y in (horizon, horizon + 35, horizon + 85):
        pen.line((0, y, SCENE_WIDTH, y), _shade(ground, 0.85), 2)
    wear = 1 + 0.03 * _blotches(rng, size, (40, 12)) + 0.02 * _blotches(rng, size, (4, 3))
    pixels = np.asarray(scene.filter(ImageFilter.BoxBlur(1))) * wear[..., None]
    pixels = np.hstack([pixels, pixels[:, :WIDTH]])
    light = rng.uniform(0.85, 1.08) * rng.uniform(0.96, 1.04, 3)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), light.astype(np.float32)


def _blotches(rng: np.random.Generator, size: tuple[int, int], grain: tuple[int, int]) -> Floats:
    """Smooth noise of about unit spread. `size` and `grain` are (width, height)."""
    coarse = rng.standard_normal((size[1] // grain[1], size[0] // grain[0]), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR))


def _hsv(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(255 * red), round(255 * green), round(255 * blue)


def _shade(colour: Colour, light: float) -> Colour:
    return int(colour[0] * light), int(colour[1] * light), int(colour[2] * light)
