"""Small simulated systems to calibrate. The search was tuned on every other one; the rest are held out."""

import zlib

import numpy as np
from scipy.special import erfc

from gasbfo import Float

NOISE = 0.02
SYSTEMS = {}
T = np.linspace(0.025, 1, 40)
S = 2j * np.pi * np.geomspace(10, 1e5, 30)


def log(low, high):
    return Float(low, high, log=True)


def system(*ranges):
    def register(simulate):
        space = {f"p{j}": each if isinstance(each, Float) else Float(*each) for j, each in enumerate(ranges)}
        SYSTEMS[simulate.__name__] = simulate, space

    return register


class Case:
    """A system with true values drawn from the middle 80% of each range, and measured with noise."""

    def __init__(self, name, seed):
        self.simulate, self.space = SYSTEMS[name]
        self.rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        self.truth = self.values(self.rng.uniform(0.1, 0.9, len(self.space)))
        self.exact = self.simulate(*self.truth)
        self.sd = NOISE * np.sqrt(np.mean(self.exact**2))
        self.measured = self.exact + self.sd * self.rng.standard_normal(len(self.exact))

    def values(self, u):
        """The parameters at a point of the unit box."""
        pairs = zip(self.space.values(), u, strict=True)
        return [p.low * (p.high / p.low) ** at if p.log else p.low + (p.high - p.low) * at for p, at in pairs]


def integrated(slope, start, end, points=20, substeps=3):
    """(states, points) by the midpoint rule."""
    state, h, path = start, end / points / substeps, []
    for _ in range(points):
        for _ in range(substeps):
            middle = [y + h / 2 * dy for y, dy in zip(state, slope(*state), strict=True)]
            state = [y + h * dy for y, dy in zip(state, slope(*middle), strict=True)]
        path.append(state)
    return np.transpose(path)


def gaussian(height, centre, width):
    return height * np.exp(-0.5 * ((np.linspace(0, 1, 80) - centre) / width) ** 2)


def lorentzian(height, centre, width):
    return height / (1 + ((np.linspace(0, 1, 80) - centre) / width) ** 2)


# Kinetics


@system(log(0.1, 10), log(0.05, 5), (0.5, 2))
def consecutive(k1, k2, a0):
    a, b = np.exp(-k1 * 6 * T), k1 / (k2 - k1 + 1e-9) * (np.exp(-k1 * 6 * T) - np.exp(-k2 * 6 * T))
    return a0 * np.concatenate([a, b])


@system(log(0.3, 5), log(0.03, 0.5), log(5, 50), (0, 0.9))
def oral_dose(absorption, elimination, volume, lag):
    t = np.maximum(24 * T**2 - lag, 0)
    return 100 / volume * absorption / (absorption - elimination) * (np.exp(-elimination * t) - np.exp(-absorption * t))


@system((0.6, 1.4), (0.3, 0.9), (0.5, 1.3), (0.2, 0.6), (1, 3), (0.5, 2))
def predator_prey(a, b, c, d, prey, predators):
    return integrated(lambda x, y: (x * (a - b * y), y * (d * x - c)), [prey, predators], 12).ravel()


@system(log(0.05, 0.6), log(0.2, 3), (0.2, 0.7), log(0.02, 0.3), (0, 0.05))
def fermentation(rate, saturation, gain, inoculum, decay):
    def slope(x, s):
        growth = rate * max(s, 0) / (saturation + max(s, 0)) * x
        return growth - decay * x, -growth / gain

    return integrated(slope, [inoculum, 10.0], 24).ravel()


@system(log(0.5, 10), log(1, 20), log(0.2, 5), log(0.05, 1), (0, 0.5))
def two_decays(a1, k1, a2, k2, floor):
    return a1 * np.exp(-k1 * 5 * T**2) + a2 * np.exp(-k2 * 5 * T**2) + floor


@system((0.5, 2), (0.15, 1), (0.08, 0.4), log(1e-4, 1e-2))
def epidemic(contact, onset, recovery, seed):
    def slope(s, e, i):
        return -contact * s * i, contact * s * i - onset * e, onset * e - recovery * i

    return integrated(slope, [1.0, 0.0, seed], 60, 30, 2)[2]


@system(*[log(0.05, 2)] * 7, (0.7, 1.3))
def network(k1, k2, k3, k4, k5, k6, k7, a0):
    def slope(a, b, c, d):
        first, second, third = k1 * a - k2 * b, k3 * b - k4 * c, k5 * a * c - k6 * d
        return -first - third, first - second, second - third - k7 * c, third

    return integrated(slope, [a0, 0.0, 0.0, 0.0], 8, 15).ravel()


@system(log(1, 100), log(0.1, 10), log(0.1, 10), log(5, 200), (0.7, 2))
def enzyme(most, affinity, inhibition, excess, hill):
    s, inhibitor = np.geomspace(0.05, 50, 14) ** hill, np.array([[0], [1], [5]])
    return (most * s / (affinity**hill * (1 + inhibitor / inhibition) + s * (1 + s ** (1 / hill) / excess))).ravel()


# Circuits


@system(log(5, 200), log(1e-3, 1e-1), log(1e-7, 1e-5))
def resonator(r, inductance, c):
    return np.abs(1 / (r + S * inductance + 1 / (S * c)))


@system(log(5, 100), log(50, 2000), log(1e-7, 1e-5), (0.6, 1), log(100, 5000))
def randles(series, transfer, layer, exponent, warburg):
    z = series + 1 / (1 / (transfer + warburg / np.sqrt(S / 10)) + layer * (S / 10) ** exponent)
    return np.concatenate([z.real, -z.imag])


@system(log(3, 300), log(20, 500), log(2e3, 3e4), log(0.4, 5), log(5e3, 2e5))
def amplifier(gain, low, corner, quality, pole):
    f = S / (2 * np.pi)
    response = gain * f / (f + low) / (1 + f / (corner * quality) + (f / corner) ** 2) / (1 + f / pole)
    return 20 * np.log10(np.abs(response))


@system((0.5, 2), (0.05, 0.6), (5, 30), (0, 0.2))
def step_response(gain, damping, frequency, delay):
    t, root = np.maximum(1.5 * T - delay, 0), np.sqrt(1 - damping**2)
    return gain * (1 - np.exp(-damping * frequency * t) * np.sin(frequency * root * t + np.arccos(damping)) / root)


@system((0.5, 3), log(0.5, 5), (10, 40), (-3, 3), (-0.5, 0.5))
def ringing(height, decay, frequency, phase, offset):
    return height * np.exp(-decay * T) * np.cos(frequency * T + phase) + offset


@system(log(1, 30), log(10, 300), log(1e-5, 1e-4), log(10, 300), log(2e-4, 2e-3), log(10, 300), log(3e-3, 3e-2))
def ladder(r0, r1, tau1, r2, tau2, r3, tau3):
    z = r0 + r1 / (1 + S / 3 * tau1) + r2 / (1 + S / 3 * tau2) + r3 / (1 + S / 3 * tau3)
    return np.concatenate([z.real, -z.imag])


@system((0.3, 1.2), log(1e-4, 3e-3), (0, 0.1), (0, 0.4), (1.5, 2.2))
def transistor(threshold, gain, modulation, mobility, power):
    drive, drain = np.array([[1.5], [2], [3], [4]]) - threshold, np.linspace(0.2, 5, 12)
    saturated = gain * drive**power / (1 + mobility * drive)
    return (saturated * np.tanh(2 * drain / drive) * (1 + modulation * drain)).ravel()


@system(log(0.5, 2), log(100, 1000), log(1, 8), log(0.3, 2), log(2e3, 2e4), log(1, 8))
def two_bands(g1, f1, q1, g2, f2, q2):
    f = 1j * np.geomspace(30, 5e4, 60)
    return np.abs(g1 / (1 + q1 * (f / f1 + f1 / f)) + g2 / (1 + q2 * (f / f2 + f2 / f)))


# Spectra


@system((0.2, 2), (0.1, 0.6), (0.03, 0.15), (0.2, 2), (0.4, 0.9), (0.03, 0.15))
def two_peaks(*p):
    return gaussian(*p[:3]) + gaussian(*p[3:])


@system(log(0.5, 5), (0.2, 0.8), log(0.02, 0.2), (0, 1), (0, 0.5), (-0.3, 0.3))
def voigt(height, centre, width, mix, floor, tilt):
    peak = mix * lorentzian(height, centre, width) + (1 - mix) * gaussian(height, centre, width / 1.177)
    return peak + floor + tilt * np.linspace(0, 1, 80)


@system(*[each for at in (0.25, 0.5, 0.75) for each in ((0.3, 2), (at - 0.12, at + 0.12), (0.02, 0.1))], (0, 0.3))
def three_lines(*p):
    return lorentzian(*p[:3]) + lorentzian(*p[3:6]) + lorentzian(*p[6:9]) + p[9]


@system((100, 600), (1.4, 2.4), (0, 0.05), log(0.005, 0.05))
def thin_film(thickness, index, loss, dispersion):
    wavelength = np.linspace(400, 900, 50)
    n = index + dispersion * (1000 / wavelength) ** 2 - 1j * loss
    top, bottom, phase = (1 - n) / (1 + n), (n - 3.8) / (n + 3.8), np.exp(-4j * np.pi * n * thickness / wavelength)
    return np.abs((top + bottom * phase) / (1 + top * bottom * phase)) ** 2


# Flows


@system((7, 13), log(0.02, 0.12), (0.01, 3), (30.01, 30.3))
def spill(mass, diffusion, place, time):
    s, t = np.array([[0], [1], [2.5]]), np.linspace(5, 60, 12)
    since = np.maximum(t - time, 1e-9)
    second = np.exp(-((s - place) ** 2) / (4 * diffusion * since)) / np.sqrt(diffusion * since) * (t > time)
    return mass * (np.exp(-(s**2) / (4 * diffusion * t)) / np.sqrt(diffusion * t) + second).ravel()


@system(log(0.3, 3), log(0.01, 0.5), log(0.01, 0.5), (0.5, 1.5))
def tracer(speed, dispersion, decay, inlet):
    x, t = np.array([[1], [2.5]]), 6 * T[1::2]
    return (inlet / 2 * np.exp(-decay * x / speed) * erfc((x - speed * t) / np.sqrt(4 * dispersion * t))).ravel()


@system(log(1, 100), log(0.01, 0.5), log(0.1, 10), (0.2, 0.8), (0.8, 3))
def shear_thinning(rest, limit, time, power, sharpness):
    rate = np.geomspace(0.01, 1000, 40)
    return limit + (rest - limit) * (1 + (time * rate) ** sharpness) ** ((power - 1) / sharpness)


@system((0.2, 0.9), (0.1, 0.8), log(0.3, 2), log(0.02, 0.3), log(2, 30), (0, 0.3), log(0.5, 5), (0, 1), (0.8, 1.5))
def catchment(runoff, split, fast, slow, capacity, loss, stored, base, power):
    soil, quick, routed, flows = 0.0, 0.0, 0.0, []
    for rain in 12 * np.maximum(np.sin(np.arange(60) * 0.45) * np.sin(np.arange(60) * 0.17 + 1), 0) ** 2:
        excess = runoff * rain * (soil / (soil + capacity)) ** power
        soil = (soil + rain - excess) * (1 - loss)
        quick = quick * np.exp(-fast) + split * excess
        routed += (quick - routed) * (1 - np.exp(-fast))
        stored = stored * np.exp(-slow) + (1 - split) * excess
        flows.append(fast * routed + slow * stored + base)
    return np.array(flows)


# Many basins


@system((0.5, 2), (10, 35), (0.3, 1.5), (35, 70), log(0.3, 3))
def beats(a1, w1, a2, w2, decay):
    t = np.linspace(0, 1, 80)
    return (a1 * np.sin(w1 * t) + a2 * np.sin(w2 * t)) * np.exp(-decay * t)


@system((0.5, 2), (0.1, 0.9), (0.04, 0.12), (30, 70))
def echo(height, delay, width, pitch):
    return gaussian(height, delay, width) * np.cos(pitch * (np.linspace(0, 1, 80) - delay))


TUNED, HELD_OUT = list(SYSTEMS)[::2], list(SYSTEMS)[1::2]
