"""A script: `whisper.py MODEL` reads a recording from standard input and prints its words."""

import io
import os
import sys

if __name__ == "__main__":
    from faster_whisper import WhisperModel

    model = WhisperModel(os.path.expanduser(sys.argv[1]), device="cpu", compute_type="int8")
    # else silence yields invented words
    segments, _ = model.transcribe(io.BytesIO(sys.stdin.buffer.read()), vad_filter=True)
    sys.stdout.buffer.write("".join(segment.text for segment in segments).encode())
