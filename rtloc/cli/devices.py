"""`rtloc devices`: the sound cards that can record."""

from rtloc.cli.text import printable


def devices() -> None:
    """List sound cards, and the preset that each resembles."""
    from rtloc.array.presets import resembling
    from rtloc.hw.soundcard import input_devices

    found = input_devices()
    if not found:
        print("No sound card can record. Plug one in, or close the program that is using it.")
        return
    print("number  channels  rate Hz  name")
    for device in found:
        presets = " or ".join(resembling(device.name, device.channel_count))
        print(
            f"{device.number:6}  {device.channel_count:8}  {device.sample_rate_hz:7.0f} ",
            printable(device.name) + "  (default)" * device.default,
            *[f" resembles --array {presets}"] * bool(presets),
        )
    print("\nListen with `rtloc run mic:NAME --array ARRAY`; NAME is a number or part of a name.")
