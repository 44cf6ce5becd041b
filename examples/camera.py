"""A camera that follows whoever is talking, and not the fan or a door.

    rtloc run mic --array desk.toml &
    python examples/camera.py

It prints each move. Put your camera's own command in `aim`, and mount it at the array's origin.
"""

import sys

import rtloc

FLOOR_S = 1.0  # how long someone must talk to get the camera, so that a cough does not
SLACK_DEG = 5.0  # smaller moves would only shake the picture


def aim(pan_deg, tilt_deg, label):
    print(f"pan {pan_deg:+.0f} tilt {tilt_deg:+.0f} {label or ''}".rstrip(), flush=True)


def follow(estimates):
    since_s, pan_deg = {}, None
    for estimate in estimates:
        talkers = {(estimate.run, s.id): s for s in estimate.sources if s.kind == "varying"}
        since_s = {who: since_s.get(who, estimate.time_s) for who in talkers}
        by_s = estimate.time_s - FLOOR_S
        ready = [who for who, talker in talkers.items() if talker.active and since_s[who] <= by_s]
        if not ready:
            continue
        talker = talkers[max(ready, key=since_s.get)]  # the latest to begin has the floor
        if pan_deg is None or abs((talker.theta_deg - pan_deg + 180) % 360 - 180) > SLACK_DEG:
            pan_deg = talker.theta_deg
            aim(pan_deg, talker.elevation_deg or 0.0, talker.label)


if __name__ == "__main__":
    follow(rtloc.subscribe(*sys.argv[1:2], latest=True))
