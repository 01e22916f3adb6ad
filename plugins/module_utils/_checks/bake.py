"""One round of a bake: a sample of every check."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from .._errors import RolloutError
from .._module import Json
from .._polling import Wait
from .definitions import Check
from .verdicts import Tally, Verdict, overall

_KEPT_MEASUREMENTS = 20


def sample_round(checks: dict[str, Check], wait: Wait, *, bake: float, interval: float, only_once: bool) -> Json:
    began = wait.elapsed
    with ThreadPoolExecutor(len(checks)) as pool:
        samples = list(pool.map(lambda check: check.sample(), checks.values()))
    tallies, measurements = {}, {}
    for (name, check), sample in zip(checks.items(), samples, strict=True):
        earlier = wait.state.get(name, {"tally": {"allowed": check.allowed}, "measurements": []})
        tallies[name] = Tally(**earlier["tally"]).after(sample)
        measurement = {**asdict(sample), "verdict": sample.verdict.value, "seconds": round(began, 1)}
        measurements[name] = [*earlier["measurements"], measurement][-_KEPT_MEASUREMENTS:]

    if only_once:
        verdicts = {name: sample.verdict for name, sample in zip(checks, samples, strict=True)}
        verdict: Verdict | None = next(kind for kind in Verdict if kind in verdicts.values())
    else:
        verdicts = {name: tally.verdict or Verdict.INCONCLUSIVE for name, tally in tallies.items()}
        verdict = overall(list(tallies.values()), baked=began >= bake)
    if verdict is None:
        state = {name: {"tally": asdict(tally), "measurements": measurements[name]} for name, tally in tallies.items()}
        latest = "; ".join(
            f"{name} {tally.last}: {sample.detail}"
            for (name, tally), sample in zip(tallies.items(), samples, strict=True)
        )
        due = min(began + interval, bake) if began < bake else began + interval
        return wait.unfinished(state, f"{began:.0f} of {bake:g} s: {latest}", max(0, due - wait.elapsed))

    results = {
        name: {
            "verdict": verdicts[name].value,
            "message": tally.describe(name),
            "samples": {kind.value: tally.counts.get(kind, 0) for kind in Verdict},
            "measurements": measurements[name],
        }
        for name, tally in tallies.items()
    }
    result: Json = {"changed": False, "verdict": verdict.value, "checks": results}
    if verdict is Verdict.PASSED or only_once:
        return result
    message = " ".join(tally.describe(name) for name, tally in tallies.items() if tally.verdict is verdict)
    raise RolloutError(message, **result, cause="failure" if verdict is Verdict.FAILED else result["verdict"])
