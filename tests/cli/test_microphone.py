"""`rtloc run mic`, through PortAudio and a virtual sound card."""

import os
import signal
import time

import pytest
import soundfile

from tests.daemon import Daemon, free_address, rtloc
from tests.soundcard import VirtualCard, needs_sound_card
from tests.takes import ARRAY, shows, take

RUN = ("run", "mic:array", "--array", ARRAY, "--rate", 48_000)


@needs_sound_card
def test_a_recording_played_into_the_card_is_located(tmp_path):
    soundfile.write(path := tmp_path / "two.wav", take(-20, 35, seconds=8, rate_hz=48_000), 48_000)
    with VirtualCard() as card, Daemon(*RUN, env=card.env) as daemon:
        daemon.next("status", lambda status: "every sample is zero" in (status["detail"] or ""))
        assert daemon.next("estimate")["count"] == 0
        card.play(path)
        began_s = daemon.next("estimate", lambda estimate: estimate["count"])["time_s"]
        estimate = daemon.next("estimate", lambda estimate: estimate["time_s"] > began_s + 1)
        assert shows(estimate, -20, 35)
        assert [each["range_m"] for each in estimate["sources"]] == pytest.approx([1, 1], rel=0.15)
        assert daemon.stop() == 0


@needs_sound_card
def test_the_daemon_outlives_its_device():
    with VirtualCard(start=False) as card, Daemon(*RUN, env=card.env) as daemon:

        def resumes():
            status = daemon.state("running")
            estimate = daemon.next("estimate")
            return status["frames_lost"] / 48_000, estimate["unix_s"] - estimate["time_s"]

        assert "rtloc devices" in daemon.state("no_input")["detail"]
        assert not daemon.heard["estimate"]
        card.start()
        lost_s, epoch_s = resumes()

        for fail, mend in [(card.kill, card.start), (card.freeze, card.thaw)]:
            fail()
            daemon.state("no_input")
            estimates = len(daemon.heard["estimate"])
            daemon.state("no_input")
            assert len(daemon.heard["estimate"]) == estimates
            mend()
            before_s, (lost_s, new_epoch_s) = lost_s, resumes()
            assert lost_s > before_s + 0.5
            assert new_epoch_s == pytest.approx(epoch_s, abs=0.3)

        daemon.process.send_signal(signal.SIGSTOP)  # the worst of overloads
        time.sleep(1.5)
        woken_s = time.time()
        daemon.process.send_signal(signal.SIGCONT)
        daemon.next("status", lambda status: status["frames_lost"] / 48_000 > lost_s + 0.8)
        stale = [e for e in daemon.heard["estimate"] if woken_s - 1.4 < e["unix_s"] < woken_s - 0.6]
        assert not stale

        card.freeze()
        daemon.state("no_input")
        assert daemon.stop() == 0


@needs_sound_card
def test_devices_lists_the_card_and_too_many_channels_are_refused():
    with VirtualCard() as card:
        assert "array" in rtloc("devices", env=card.env).stdout.splitlines()[1]
        done = rtloc(*RUN, "--input-channels", 40, "--publish", free_address(), env=card.env)
    assert done.returncode == 2
    assert "has 32 input channels but the array needs 40" in done.stderr


@pytest.mark.parametrize("command", ["devices", "run"])
def test_missing_portaudio_gets_the_install_hint(tmp_path, command):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    arguments = (*RUN, "--publish", free_address()) if command == "run" else (command,)
    done = rtloc(*arguments, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.returncode == 2
    assert "apt install libportaudio2" in done.stderr
