"""Each track's own sound: STFT -> dereverberation -> spatial mixture -> MVDR -> overlap-add."""
