"""Models that are not built in: one at any size, and one with a rough covariance."""

MODEL = """
interval = [2, 7]
kernel = "biweight"
parameters = {{ r = 1.5 }}
design = {{ kind = "{design}", points = {points}, density = "3 + t" }}
"""
POPULATION = """
[[population]]
prior = 0.5
curves = {curves}
mean = "{mean}"
noise_sd = "{noise}"
components = [{components}]
"""
ROUGH_MODEL = """
interval = [0, 2]
design = { kind = "grid", points = 120 }
population = [
  { prior = 0.4, curves = 40, mean = "t/3", noise_sd = 0.6, covariance = "exp(-abs(s - t))" },
  { prior = 0.6, curves = 30, mean = "t/3 + cos(2*t)", noise_sd = 1, covariance = "1.4*exp(-2*abs(s - t))" },
]
"""


def build_model_text(
    design: str = "grid", rank: int = 3, points: int = 120, curves: int = 30, shift: float = 0.0
) -> str:
    """Models that differ in `shift` cost the same, and share no formula that a cache could hold."""

    def population(mean: str, noise: str, variance: float) -> str:
        shapes = (f'{{ variance = {variance / j**2}, shape = "cos({j}*t/2 + {shift})" }}' for j in range(1, rank + 1))
        return POPULATION.format(mean=f"{mean} + {shift}*t", noise=noise, curves=curves, components=", ".join(shapes))

    second = f"t/4 + exp(-t/5)*sin(2*t + {shift})"
    return MODEL.format(design=design, points=points) + population("t/4", "r", 0.6) + population(second, "0.7", 1.1)
