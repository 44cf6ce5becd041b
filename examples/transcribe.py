"""A meeting's transcript by seat, from the clips that `--audio` wrote.

    pip install torch transformers
    rtloc replay meeting.wav --array desk.toml --audio clips/
    python examples/transcribe.py clips/

The recogniser is fetched from the Hugging Face hub on first use, and runs on this machine.
"""

import argparse
import json
from pathlib import Path

import soundfile
from scipy.signal import resample_poly

RATE_HZ = 16_000  # what recognisers expect


def load_recogniser(model):
    from transformers import pipeline

    whisper = pipeline("automatic-speech-recognition", model)
    # Timestamps let it read on past 30 s.
    return lambda samples: whisper(samples, return_timestamps=True)["text"].strip()


def transcript(folder, recognise):
    """A line for each clip of speech, in order of time, under the name of each recording."""
    lines = (folder / "index.jsonl").read_text(encoding="utf-8").splitlines()
    clips = sorted(map(json.loads, lines), key=lambda c: (c["run"], c["stream"], c["start_s"]))
    heading = None
    for clip in clips:
        path = folder / clip["file"]
        if clip["kind"] in ("steady", "impulse") or not path.exists():
            continue
        samples, rate_hz = soundfile.read(path, dtype="float32")
        if words := recognise(resample_poly(samples / abs(samples).max(), RATE_HZ, rate_hz)):
            if heading != (clip["run"], clip["stream"]):
                heading = clip["run"], clip["stream"]
                yield clip["stream"]
            minutes, seconds = divmod(round(clip["start_s"]), 60)
            yield f"{minutes:3}:{seconds:02}  {clip['label'] or 'someone'}: {words}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="openai/whisper-small", help="a Whisper, or its folder")
    arguments = parser.parse_args()
    for line in transcript(arguments.folder, load_recogniser(arguments.model)):
        print(line, flush=True)
