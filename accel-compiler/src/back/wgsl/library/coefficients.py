"""Derives the library's constants and polynomials. Needs mpmath.

    python3 coefficients.py > coefficients.wgsl
"""

from mpmath import asin, atan, atanh, chebyfit, cos, exp, floor, log, mp, mpf, nint, pi
from mpmath import sin, sinh, sqrt, tanh

mp.prec = 1400


def odd_tail(function):
    """P such that function(x) = x + x^3 P(x^2)."""
    return lambda z: (function(sqrt(z)) / sqrt(z) - 1) / z


# The ranges are a little wider than the reductions need, whose own rounding can overshoot.
EXP_RANGE = (-0.3467, 0.3468)
LN_RANGE = (0, 0.02945)
TRIG_RANGE = (0, 0.62)

# Name, meaning, function, range, and the weight of the polynomial's error in the result.
POLYNOMIALS = [
    ("exp", "exp(x) = 1 + x + x^2 P(x)", lambda x: (exp(x) - 1 - x) / x**2, EXP_RANGE, 0.4),
    ("atanh", "atanh(s) = s + s^3 P(s^2)", odd_tail(atanh), LN_RANGE, 0.03),
    (
        "atanh_fine",
        "atanh(s) = s + s^3 / 3 + s^5 P(s^2)",
        lambda z: (odd_tail(atanh)(z) - mpf(1) / 3) / z,
        LN_RANGE,
        0.9,
    ),
    ("sin", "sin(r) = r + r^3 P(r^2)", odd_tail(sin), TRIG_RANGE, 0.7),
    (
        "cos",
        "cos(r) = 1 - r^2 / 2 + r^4 P(r^2)",
        lambda z: (cos(sqrt(z)) - 1 + z / 2) / z**2,
        TRIG_RANGE,
        0.55,
    ),
    ("asin", "asin(s) = s + s^3 P(s^2)", odd_tail(asin), (0, 0.25), 0.25),
    ("atan", "atan(t) = t + t^3 P(t^2)", odd_tail(atan), (0, 1), 1.3),
    ("sinh", "sinh(a) = a + a^3 P(a^2)", odd_tail(sinh), (0, 1), 0.9),
    ("tanh", "tanh(a) = a + a^3 P(a^2)", odd_tail(tanh), (0, 0.390625), 0.45),
]


def to_grid(value, bits):
    """The nearest multiple of 2^-bits."""
    return nint(value * 2**bits) / 2**bits


class Format:
    def __init__(self, width, precision, suffix):
        self.width, self.precision, self.suffix = width, precision, suffix
        self.name = f"f{width}"
        self.exponent_bits = width - precision

    def nearest(self, value):
        with mp.workprec(self.precision):
            return +value

    def literal(self, value):
        digits = 9 if self.width == 32 else 17
        return f"{float(self.nearest(value)):.{digits - 1}e}{self.suffix}"

    def vector(self, name, *parts):
        literals = ", ".join(map(self.literal, parts))
        print(f"const rs_{name}_{self.name} = vec{len(parts)}({literals});")

    def constants(self):
        print("\n// Each is the sum of its parts.")
        for name, value in [
            ("HALF_PI", pi / 2),
            ("THIRD", mpf(1) / 3),
            ("LOG2_E", 1 / log(2)),
            ("LOG10_E", 1 / log(10)),
        ]:
            self.vector(name, value, value - self.nearest(value))
        print("// All parts but the last are short, so that small multiples of them are exact.")
        head = to_grid(log(2), self.precision - self.exponent_bits)
        self.vector("LN_2", head, log(2) - head)
        first = to_grid(pi / 2, self.precision // 2 - 1)
        second = to_grid(pi / 2 - first, self.precision - 1)
        self.vector("QUARTER_TURN", first, second, pi / 2 - first - second)

    def two_over_pi(self):
        count = (2 ** (self.exponent_bits - 1) + self.exponent_bits) // self.width + 4
        words = [int(floor(2 / pi * 2 ** (self.width * i))) % 2**self.width for i in range(count)]
        suffix = "u" if self.width == 32 else "lu"
        print("\n// The binary digits of 2 / pi. The point follows the first word.")
        print(f"const rs_TWO_OVER_PI_{self.name} = array(")
        for row in range(0, count, 4):
            texts = (f"0x{word:0{self.width // 4}X}{suffix}," for word in words[row : row + 4])
            print("    " + " ".join(texts))
        print(");")

    def polynomial(self, name, meaning, function, bounds, weight):
        """The shortest Chebyshev fit that costs the result under a quarter of an ulp."""
        bounds = [bounds[0] or mpf(2) ** -70, bounds[1]]
        with mp.workprec(400):
            for terms in range(2, 30):
                coefficients, error = chebyfit(function, bounds, terms, error=True)
                if error * weight < mpf(2) ** -(self.precision + 2):
                    break
        first, second, *middle, last = map(self.literal, coefficients)
        print(f"\n// {meaning}")
        print(f"fn rs_{name}_polynomial_{self.name}(x: {self.name}) -> {self.name} {{")
        print(f"    var p = fma({first}, x, {second});")
        for coefficient in middle:
            print(f"    p = fma(p, x, {coefficient});")
        print(f"    return fma(p, x, {last});\n}}")


print("// Written by coefficients.py.")
for float_format in [Format(32, 24, "f"), Format(64, 53, "lf")]:
    float_format.constants()
    float_format.two_over_pi()
    for polynomial in POLYNOMIALS:
        float_format.polynomial(*polynomial)
