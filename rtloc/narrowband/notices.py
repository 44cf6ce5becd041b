"""What the user should know about the narrowband chain's last update, in words."""

from rtloc.narrowband.chain import MAX_STATIONS, BandChain
from rtloc.narrowband.estimator import BandResult


def notices(chain: BandChain) -> list[str]:
    """At most one of each kind, about the lowest frequency to which it applies."""
    most, learnt, texts = chain.locator.max_count, chain.learnt, {}
    for result in reversed(chain.results):
        where = _where(result)
        if result.crowding == "overfull":
            texts["crowding"] = (
                f"{where} holds more emitters than the {most} that {most + 1} elements can "
                "separate, so none of them is reported"
            )
        elif result.crowding == "doubtful":
            texts["crowding"] = (
                f"{where} seems to hold more emitters than the array can separate, so its bearings "
                "may be wrong; if it holds few, run `rtloc check`"
            )
        if result.located.is_ambiguous:
            texts["ambiguous"] = (
                f"a bearing in {where} is ambiguous, because elements are over half a wavelength "
                "apart; move them closer, or say where sources can be with `theta_deg`"
            )
        if learnt and result.is_untaught:
            taught = f"what the array's model was taught, at {learnt.frequency_hz / 1e6:.3f} MHz"
            effect = "its errors are wider" if result.locator is learnt else "the model is not used"
            texts["untaught"] = f"a source in {where} lies outside {taught}, so {effect}"
    if chain.hides_carrier:
        texts["centre"] = (
            "a carrier on the centre frequency at broadside cannot be told from a DC offset; "
            "tune a little to one side"
        )
    if chain.is_saturated:
        texts["saturated"] = f"only the strongest {MAX_STATIONS} stations are located; give --band"
    return list(texts.values())


def _where(result: BandResult) -> str:
    hz = result.band.centre_hz
    return f"the channel at {hz / 1e6:.3f} MHz" if hz >= 1e6 else f"the band at {hz:.0f} Hz"
