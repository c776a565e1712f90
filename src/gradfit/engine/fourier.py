"""The convolution of two real sequences by the fast Fourier transform.

A real sequence of length 2n is a polynomial modulo z^2n + 1, which is a complex one modulo z^n - i: its first half
is the real part, and its second half the imaginary part. Each stage splits a modulus z^2m - w² into z^m - w and
z^m + w. That ends at polynomials of one `Lanes`, which are multiplied out.
"""

import numpy as np

from gradfit.jit.kernels import Doubles, address, at, kernel
from gradfit.jit.lanes import WIDTH, broadcast, fma, load, store


@kernel
def _forward(values: Doubles, half: int, roots: Doubles) -> None:
    span, node = half // 2, 1
    while span >= WIDTH:
        for first in range(0, half, 2 * span):
            re, im = at(values, first), at(values, half + first)
            cosine, sine = broadcast(roots[4 * node]), broadcast(roots[4 * node + 1])
            for i in range(0, span, WIDTH):
                a_re, a_im, b_re, b_im = load(re, i), load(im, i), load(re, span + i), load(im, span + i)
                t_re, t_im = fma(b_re, cosine, -b_im * sine), fma(b_re, sine, b_im * cosine)
                store(re, i, a_re + t_re)
                store(im, i, a_im + t_im)
                store(re, span + i, a_re - t_re)
                store(im, span + i, a_im - t_im)
            node += 1
        span //= 2


@kernel
def _backward(values: Doubles, half: int, roots: Doubles) -> None:
    span = WIDTH
    while span < half:
        node = half // (2 * span)
        for first in range(0, half, 2 * span):
            re, im = at(values, first), at(values, half + first)
            cosine, sine = broadcast(roots[4 * node]), broadcast(roots[4 * node + 1])
            for i in range(0, span, WIDTH):
                a_re, a_im, b_re, b_im = load(re, i), load(im, i), load(re, span + i), load(im, span + i)
                t_re, t_im = a_re - b_re, a_im - b_im
                store(re, i, a_re + b_re)
                store(im, i, a_im + b_im)
                store(re, span + i, fma(t_re, cosine, t_im * sine))
                store(im, span + i, fma(t_im, cosine, -t_re * sine))
            node += 1
        span *= 2


@kernel
def convolve(values: Doubles, length: int, roots: Doubles, spectrum: Doubles) -> None:
    """In place, with the sequence that `transform` was given. What passes the end comes back negated."""
    half = length // 2
    _forward(values, half, roots)
    for first in range(0, half, WIDTH):
        other, re, im = at(spectrum, 4 * first), broadcast(0.0), broadcast(0.0)
        for k in range(WIDTH):
            a_re, a_im = broadcast(values[first + k]), broadcast(values[half + first + k])
            b_re, b_im = load(other, WIDTH - k), load(other, 3 * WIDTH - k)
            re, im = re + fma(a_re, b_re, -a_im * b_im), im + fma(a_re, b_im, a_im * b_re)
        store(values, first, re)
        store(values, half + first, im)
    _backward(values, half, roots)


def transform(sequence: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The `roots` and the `spectrum` for `convolve`. `length` is a power of two."""
    levels = [np.zeros(1), np.array([np.pi / 2])]  # the moduli form a heap, from place 1
    while len(levels[-1]) < length // (2 * WIDTH):
        levels.append(np.add.outer(levels[-1] / 2, [0, np.pi]).ravel())
    roots, values = np.exp(1j * np.concatenate(levels)), np.pad(sequence, (0, length - len(sequence)))
    _forward(address(values), length // 2, address(roots))
    re, im = values.reshape(2, -1, WIDTH) / len(levels[-1])
    # Each small polynomial follows its own copy that has wrapped round, so a product is a sum of shifted lanes.
    doubled = np.hstack([(re + 1j * im) * roots[-len(re) :, None], re + 1j * im])
    return roots.view(float), np.hstack([doubled.real, doubled.imag])
