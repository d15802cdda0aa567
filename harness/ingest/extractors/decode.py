"""Sound and pictures from files. However long a clip is, only what is used is held in memory."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from harness.data.dataset import Clip, Dataset
from harness.ingest.extractors.store import Store
from harness.ingest.features import Origin
from harness.ingest.source import refuse_placeholder
from harness.support.errors import UserError

RATE = 16_000
FRAMES = 10
SHORT_SECONDS, LONG_SECONDS = 0.1, 30.0  # a clip outside these is listed, as it was probably cut wrongly
SEEK_SECONDS = 4.0  # to skip more than this, seeking is quicker than decoding
LOCAL_ONLY = {"protocol_whitelist": "file"}  # a playlist posing as a clip must not reach the network


def decoded[Decoded](
    dataset: Dataset, kind: str, store: Store, read: Callable[[Clip], tuple[Decoded, float | None]]
) -> Iterator[tuple[int, Decoded]]:
    """Each pending row's clip. One that cannot be read keeps its row, is marked absent, and is listed."""
    clips = dataset.clips(kind)
    for row in store.pending():
        clip = clips[row]
        if clip is None:
            store.absent([row])
            continue
        try:
            refuse_placeholder(Path(clip.path))
            content, seconds = read(clip)
        except FileNotFoundError:
            store.problems[row] = f"{clip.path} is missing."
        except UserError as error:
            store.problems[row] = str(error)
        except (av.FFmpegError, OSError, ValueError, Image.DecompressionBombError) as error:
            store.problems[row] = f"{clip.path} is corrupt or truncated ({getattr(error, 'strerror', None) or error})."
        else:
            if seconds is not None and not SHORT_SECONDS <= seconds <= LONG_SECONDS:
                store.problems[row] = f"{clip.path} lasts {seconds:.3g} s; check that it was cut right."
            yield row, content
            continue
        store.absent([row])


def decoded_sounds(dataset: Dataset, origin: Origin, store: Store, samples: int) -> Iterator[tuple[int, np.ndarray]]:
    return decoded(dataset, origin.content, store, lambda clip: read_sound(clip, samples, averaged=origin.averaged))


def read_sound(clip: Clip, samples: int, *, averaged: bool = False) -> tuple[np.ndarray, float]:
    """At most `samples` of mono sound from the clip's start, and the whole clip's duration.

    Surround sound has its speech in the centre channel. Unless `averaged`, it first gets the standard mix to stereo.
    """
    with av.open(clip.path, options=LOCAL_ONLY) as container:
        if not container.streams.audio:
            raise UserError(f"{clip.path} has no sound.")
        channels = [channel.name for channel in container.streams.audio[0].cctx.layout.channels]
        surround = len(channels) > 2 and "FC" in channels and not averaged
        resampler = av.AudioResampler("fltp", "stereo" if surround else None, RATE)
        skip = int(clip.start * RATE)
        wanted = samples if clip.end is None else min(samples, int((clip.end - clip.start) * RATE))
        parts, count = [], 0
        for frame in itertools.chain(container.decode(audio=0), [None]):
            for resampled in resampler.resample(frame):
                mono = resampled.to_ndarray().mean(0)
                if skip < len(mono):
                    parts.append(mono[skip:])
                count, skip = count + max(0, len(mono) - skip), max(0, skip - len(mono))
            if count >= wanted:
                break
        whole = (clip.end or (container.duration or 0) / av.time_base) - clip.start
    sound = np.concatenate([np.zeros(0, np.float32), *parts])[:wanted]
    if not len(sound) or not np.isfinite(sound).all():
        raise ValueError("it has no valid samples")
    return sound, max(whole, len(sound) / RATE)


def read_frames(clip: Clip) -> tuple[list[Image.Image], float]:
    """Evenly spaced frames, from the speaker's side of the picture where the clip names one."""
    with av.open(clip.path, options=LOCAL_ONLY) as container:
        if not container.streams.video:
            raise UserError(f"{clip.path} has no picture.")
        stream = container.streams.video[0]
        if container.duration is None:
            raise ValueError("it does not state its duration")
        origin, duration = (container.start_time or 0) / av.time_base, container.duration / av.time_base
        if clip.start >= duration:
            raise ValueError(f"it ends before {clip.start:g} s")
        seconds = min(clip.end or duration, duration) - clip.start
        frames, frame, pictures = container.decode(stream), None, []
        reached = origin
        for time in (origin + clip.start + seconds * (np.arange(FRAMES) + 0.5) / FRAMES).tolist():
            if time - reached > SEEK_SECONDS:
                container.seek(int(time * av.time_base))
                frames = container.decode(stream)
            if frame is None or reached < time:
                for frame in frames:  # at the end of the clip, its last frame stays
                    if frame.time is None:
                        raise ValueError("its frames have no times")
                    if (reached := frame.time) >= time:
                        break
            if frame is None:
                raise ValueError("it has no frames")
            picture = frame.to_image().rotate(frame.rotation, expand=True)
            half = picture.width // 2
            box = {"left": (0, 0, half, picture.height), "right": (half, 0, *picture.size)}.get(clip.side or "")
            pictures.append(picture.crop(box))
    return pictures, seconds


def read_picture(clip: Clip) -> tuple[list[Image.Image], None]:
    with Image.open(clip.path) as picture:
        return [ImageOps.exif_transpose(picture).convert("RGB")], None
