"""The chip's arithmetic one element at a time, in unbounded integers: a check on the fast routines.

Every value is the unsigned pattern of a float32.
"""

SIGN, INF = 1 << 31, 0x7F800000


def exp(x):
    return x >> 23 & 255


def sig(x):
    return x % 2**23 + 2**23 if exp(x) else 0


def sign(x):
    return -1 if x & SIGN else 1


def up(value, shift):
    """value / 2^shift, ties toward +inf."""
    return value << -shift if shift <= 0 else (value + (1 << shift - 1)) >> shift


def away(value, shift):
    return up(value, shift) if value >= 0 else -up(-value, shift)


def product(a, b, phase):
    if not exp(a) or not exp(b):
        return 0, 0
    ma, mb = sig(a) >> 13, sig(b) >> 13
    slices = (ma // 64, ma // 2 % 32)[phase % 2] * (mb // 16, 8 * (mb % 16))[phase // 2]
    return sign(a ^ b) * slices, exp(a) + exp(b) - 127 - (0, 5, 7, 12)[phase]


def accumulate(dst, terms, mode):
    top = max(exp(dst), *(x for _, x in terms))
    parts = [up(units, top - x - 13) for units, x in terms]
    old = away(sign(dst) * sig(dst), top - exp(dst))
    if not mode.fp32_dest:
        parts, old = [up(part, 13) << 13 for part in parts], away(old, 13) << 13
    total = old + sum(parts)
    if top <= 0 or total == 0:
        return 0
    if total == -1 and mode.arch == "wormhole":
        total = -(2**27)
    kept, length = 24 if mode.fp32_dest else 8, abs(total).bit_length()
    rounded = up(abs(total), length - kept) << 24 - kept
    field = top + length - 24 + (rounded >> 24)
    if field <= 0:
        return 0
    return (SIGN if total < 0 else 0) | (INF if field >= 255 else field << 23 | rounded % 2**23)


def group(a, b, phase):
    products = [product(x, y, phase) for x, y in zip(a, b, strict=True)]
    top = max(x for _, x in products)
    return (sum(away(units, top - x) for units, x in products), top) if top > 0 else (0, 0)


def dot(a, b, dst, mode, phases_outermost):
    phases, runs = range(mode.fidelity.phases), range(0, len(a), 16)
    steps = (
        [(p, k) for p in phases for k in runs] if phases_outermost else [(p, k) for k in runs for p in phases]
    )
    for phase, k in steps:
        dst = accumulate(dst, [group(a[j : j + 8], b[j : j + 8], phase) for j in (k, k + 8)], mode)
    return dst


def elementwise(op, a, b, dst, mode):
    if op == "mul":
        for phase in range(mode.fidelity.phases):
            dst = accumulate(dst, [group([a], [b], phase)], mode)
        return dst
    top = max(exp(a), exp(b))
    units = sum(away(sign(x) * (sig(x) >> 13), top - exp(x)) for x in (a, b ^ SIGN if op == "sub" else b))
    return accumulate(dst, [(units, top)], mode)


def _sticky(value, shift):
    kept = value >> shift
    return kept | 1 if kept and value % 2**shift else kept


def _short_sum(short, pe, negative, z, wormhole):
    """The signed sum of a shortened product and z, and its unsigned pattern."""
    top = max(pe, exp(z))
    total = (-1 if negative else 1) * _sticky(short, top - pe) + sign(z) * _sticky(8 * sig(z), top - exp(z))
    size = abs(total)
    excess = size.bit_length() - 27
    field = top + excess
    if not total or (wormhole and field < 0):
        return total, 0
    if field >= 255:
        return total, INF
    if not wormhole and field <= 0:
        excess, field = excess + 1, 0
    kept = size << -excess if excess <= 0 else size >> excess | size & 1
    if not wormhole and excess >= 2:
        kept |= size >> 1 & 1
    value = (field << 23) + kept // 8 % 2**23
    value += kept % 8 > 4 or (kept % 8 == 4 and value % 2)
    return total, value if value >= 2**23 else 0


def mad(x, y, z, arch):
    wormhole, product_sign = arch == "wormhole", (x ^ y) & SIGN
    (x_inf, y_inf, z_inf), nans = [v % SIGN == INF for v in (x, y, z)], [v % SIGN > INF for v in (x, y, z)]
    short, pe = _sticky(sig(x) * sig(y), 20), exp(x) + exp(y) - 127
    huge = 255 in (exp(x), exp(y)) or pe >= 255
    vanishes = not short or pe < 0
    total, value = _short_sum(*((0, 0) if vanishes else (short, min(pe, 255))), product_sign, z, wormhole)
    opposed = z_inf and product_sign != z & SIGN and (huge if wormhole else x_inf or y_inf)
    invalid = nans[0] or nans[1] or (x_inf and not exp(y)) or (y_inf and not exp(x)) or opposed
    if invalid or nans[2]:
        return (product_sign if invalid else z & SIGN) | INF | 1 | value if wormhole else 0x7FC00000
    if z_inf or huge:
        return z if z_inf else product_sign | INF
    if vanishes and exp(z):
        return z
    if wormhole and not value:
        return 0
    return value | (SIGN if total < 0 else 0) if total else product_sign & z
