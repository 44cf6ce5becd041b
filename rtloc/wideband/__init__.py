"""The chain for sound: STFT, onsets, SRP-PHAT, count, coherent focusing, PCA-MSVR, refine."""
