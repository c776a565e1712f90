"""Formulas whose minimum is hard to find, in the form of `formulas.py`.

Further words after the range of x: `nightly` puts the rows in clumps, `plane` and `space` give two and three inputs,
`counts` and `relative` set the noise and the loss, and a number is the least count of rows.
"""


def lines(shape, centres, heights):
    return " + ".join(f"{height}*{shape.format(centre)}" for centre, height in zip(centres, heights))


GAUSS, LORENTZ = "exp(-((x - ({}))/w)^2)", "1/(1 + ((x - ({}))/w)^2)"
COMB = [f"m + {k}*d" for k in range(7)]
BAND = [*range(-7, 0), *range(1, 8)]
HEIGHTS = ", ".join(f"h{k} 1 4 Y" for k in range(5))

TUNED = f"""
variable star | a*sin(2*pi*f*x + p) + c | 0 60 nightly 70 | a 1 2 Y, f .3 25 1/X, p -3 3 1, c 5 9 Y
period as a time | a*cos(2*pi*(x - t)/P) + c | 0 90 nightly 60 | a 1 2 Y, t 0 .04 X, P .05 .6 X, c 0 1 Y
three harmonics | c + a*sin(w*x) + b*cos(w*x) + d*sin(2*w*x) + g*cos(2*w*x) + h*sin(3*w*x + p) | 0 50 nightly 110 | c 5 9 Y, a .5 1 Y, b .3 1 Y, d .5 1 Y, g .3 1 Y, h .3 .8 Y, w 3 70 1/X, p -3 3 1
eccentric orbit | K*(cos(2*pi*x/P + p) + ec*cos(4*pi*x/P + 2*p - o)) + g | 0 300 nightly 60 | K 2 5 Y, P .8 12 X, p -3 3 1, ec .1 .5 1, o -3 3 1, g -9 9 Y
two pulsations | a*sin(2*pi*f*x + p) + b*sin(2*pi*g*x + q) + c | 0 40 nightly 120 | a 1 2 Y, f 4 12 1/X, p -3 3 1, b .4 1 Y, g 12 24 1/X, q -3 3 1, c 0 1 Y
rotation on a trend | a*sin(w*x + p) + b*x + d*x^2 + c | 0 80 nightly 80 | a .5 1 Y, w 2 80 1/X, p -3 3 1, b .05 .1 Y/X, d -.002 -.001 Y/X**2, c 0 1 Y
asteroid | c + a*abs(sin(pi*x/P + p)) | 0 30 nightly 90 | c 5 9 Y, a 1 2 Y, P .08 .5 X, p -1.5 1.5 1
pulse train | a*exp(k*(cos(w*x + p) - 1)) + c | 0 50 nightly 150 | a 2 5 Y, k 2 8 1, w 3 40 1/X, p -3 3 1, c 0 1 Y
transit | c - d*exp(-(sin(pi*(x - t)/P)/w)^2) | 0 30 600 | c 9 10 Y, d .5 1 Y, t 0 1 X, P 1.2 6 X, w .05 .15 1
two eclipses | c - a*exp(-(sin(pi*x/P + p)/w)^2) - b*exp(-(cos(pi*x/P + p)/w)^2) | 0 30 500 | c 9 10 Y, a 2 4 Y, b .5 1.5 Y, P .9 5 X, p -1.5 1.5 1, w .08 .2 1
plane wave | a*sin(k*x1 + l*x2 + p) + c | 0 10 plane 400 | a 1 2 Y, k 1 5 1/X, l -5 5 1/X, p -3 3 1, c 0 1 Y
grating at an angle | a*cos(2*pi*(x1*cos(t) + x2*sin(t))/L + p) + c | 0 10 plane 400 | a 1 2 Y, t -1.4 1.4 1, L 1.2 4 X, p -3 3 1, c 0 1 Y
fringes under a beam | a*exp(-((x1 - u)^2 + (x2 - v)^2)/s^2)*(1 + V*cos(k*x1 + l*x2 + p)) + c | 0 10 plane 900 | a 2 5 Y, u 4 6 X, v 4 6 X, s 2 3.5 X, V .3 .9 1, k 2 6 1/X, l -6 6 1/X, p -3 3 1, c 0 1 Y
two plane waves | a*sin(k*x1 + l*x2 + p) + b*sin(m*x1 + n*x2 + q) | 0 10 plane 600 | a 1 2 Y, k 1 3 1/X, l 2 5 1/X, p -3 3 1, b .5 1 Y, m 3 5 1/X, n -5 -1 1/X, q -3 3 1
travelling wave | a*exp(-x1/d)*cos(w*(x2 - x1/v) + p) + c | 0 10 plane 400 | a 2 5 Y, d 3 9 X, w 2 5 1/X, v .8 3 1, p -3 3 1, c 0 1 Y
standing wave | a*sin(k*x1 + p)*sin(l*x2 + q) + c | 0 10 plane 400 | a 1 2 Y, k 1 5 1/X, p -1.5 1.5 1, l 1 5 1/X, q -3 3 1, c 0 1 Y
rings | a*cos(k*sqrt((x1 - u)^2 + (x2 - v)^2) + p) + c | 0 10 plane 700 | a 1 2 Y, k 2 5 1/X, u 3 7 X, v 3 7 X, p -3 3 1, c 0 1 Y
wave in space | a*sin(k*x1 + l*x2 + m*x3 + p) | 0 10 space 700 | a 1 2 Y, k .5 2.5 1/X, l -2.5 2.5 1/X, m -2.5 2.5 1/X, p -3 3 1
double slit | a*sinc((x - m)/s)^2*cos(k*(x - m))^2 + c | 0 10 400 | a 2 5 Y, m 4 6 X, s 1.5 3 X, k 4 12 1/X, c 0 .3 Y
frequency modulation | a*sin(w*x + b*sin(m*x + q) + p) | 0 10 500 | a 1 2 Y, w 15 35 1/X, b 1 4 1, m 1.5 4 1/X, q -3 3 1, p -3 3 1
chirp | a*sin(w*x + r*x^2 + p) + c | 0 10 400 | a 1 2 Y, w 2 12 1/X, r .4 2 1/X**2, p -3 3 1, c 0 1 Y
two chirps | a*sin(w*x + r*x^2 + p) + b*sin(v*x + s*x^2 + q) | 0 10 600 | a 1 2 Y, w 2 10 1/X, r .3 1.2 1/X**2, p -3 3 1, b .6 1.2 Y, v 25 40 1/X, s -1 -.2 1/X**2, q -3 3 1
exponential sweep | a*sin(w*T*(exp(x/T) - 1) + p) | 0 10 500 | a 1 2 Y, w 2 5 1/X, T 4.5 9 X, p -3 3 1
ringing with a drift | a*exp(-x/t)*cos(2*pi*(f + r*x)*x + p) + c | 0 10 400 | a 1 2 Y, t 4 12 X, f 2 5 1/X, r -.08 .15 1/X**2, p -3 3 1, c 0 1 Y
product of waves | a*cos(w*x + p)*cos(m*x + q) + c | 0 10 300 | a 1 2 Y, w 12 30 1/X, p -3 3 1, m 1 6 1/X, q -1.5 1.5 1, c 0 1 Y
amplitude modulation | a*(1 + d*sin(m*x + q))*sin(w*x + p) | 0 10 400 | a 1 2 Y, d .3 .9 1, m 1.5 6 1/X, q -3 3 1, w 15 40 1/X, p -3 3 1
three waves multiplied | a*sin(u*x)*sin(v*x + q)*sin(w*x + p) | 0 10 500 | a 1 2 Y, u 1 3 1/X, v 5 9 1/X, q -1.5 1.5 1, w 20 35 1/X, p -3 3 1
etalon | a/(1 + F*sin(pi*(x - m)/d)^2) + c | 0 10 500 | a 2 5 Y, F 10 80 1, m 0 .6 X, d .7 2.5 X, c 0 .3 Y
quantum oscillation | a*exp(-b/x)*sin(2*pi*F/x + p) + c*x | 4 14 500 | a 2 5 Y, b 5 15 X, F 50 180 X, p -3 3 1, c .01 .1 Y/X
square wave | a*tanh(k*sin(w*x + p)) + c | 0 10 300 | a 1 2 Y, k 3 9 1, w 3 18 1/X, p -3 3 1, c 0 1 Y
thin film | c + a*cos(d*(1 + B/x^2)/x + p) | 4 9 400 | c 2 4 Y, a .5 1 Y, d 200 500 X, B .3 1.5 X**2, p -3 3 1
comb | {lines(GAUSS, COMB, [f"h{k}" for k in range(5)])} + c | 0 10 300 | {HEIGHTS}, m 1 3 X, d .8 1.5 X, w .08 .2 X, c 0 1 Y
even comb | a*({lines(LORENTZ, COMB, [1] * 7)}) + c | 0 10 400 | a 1 4 Y, m .7 2.5 X, d .6 1.1 X, w .03 .1 X, c 0 1 Y
quintet | a*({lines(LORENTZ, COMB, [1, 4, 6, 4, 1])}) + c | 0 10 400 | a 1 4 Y, m 2 4 X, d .4 1.2 X, w .04 .1 X, c 0 1 Y
powder pattern | {lines(GAUSS, [f"2*asin(sqrt({n})/L)" for n in (3, 4, 8, 11, 12)], [f"h{k}" for k in range(5)])} + c | .4 1.8 fixed 800 | {HEIGHTS}, L 4.8 7 1, w .004 .01 1, c 0 1 Y
rotational band | a*({lines(GAUSS, [f"m + {2 * j}*B - {j * j}*D" for j in BAND], [f"{abs(j)}*exp(-{j * j}*t)" for j in BAND])}) | 2000 2020 700 | a 1 4 Y, m 2009 2011 X, B .35 .55 X, D .002 .012 X, t .03 .08 1, w .08 .15 X
two tied doublets | a*({lines(GAUSS, ["m", "m + d"], [1, 0.5])}) + b*({lines(GAUSS, ["n", "n + d"], [1, 0.5])}) + c | 100 110 300 | a 2 4 Y, m 101.5 103 X, d 1 2.5 X, w .15 .3 X, b 1 3 Y, n 105.5 106.5 X, c 0 1 Y
vibronic progression | a*({lines(GAUSS, COMB, [f"S^{k}/{f}" for k, f in enumerate([1, 1, 2, 6, 24, 120, 720])])}) | 10 20 300 | a 1 4 Y, m 11 13 X, d .7 1.1 X, w .12 .25 X, S .8 2.5 1
sextet | c - a*({lines(LORENTZ, [f"m + {k}*B + {q}*Q" for k, q in zip((-1, -0.58, -0.16, 0.16, 0.58, 1), (1, -1, -1, -1, -1, 1))], [3, 2, 1, 1, 2, 3])}) | -10 10 400 | c 50 60 Y, a 1 2 Y, m -.5 .8 X, B 4 8.3 X, Q -.25 .25 X, w .12 .25 X
doublet of doublets | a*({lines(LORENTZ, ["m - J - K", "m - J + K", "m + J - K", "m + J + K"], [1] * 4)}) | 70 80 500 | a 1 4 Y, m 74 76 X, J 1.2 2.5 X, K .25 .8 X, w .03 .08 X
absorption lines | c*exp(-a*exp(-((x - m)/s)^2) - b*exp(-((x - n)/t)^2)) | 0 10 200 | c 5 9 Y, a .5 5 1, m 2 4.5 X, s .2 .6 X, b .3 3 1, n 5 8 X, t .2 .6 X
three lines on a slope | (c + d*x)*exp(-({lines(LORENTZ, "mno", "abg")})) | 0 10 300 | c 5 9 Y, d -.2 .2 Y/X, a .3 4 1, b .3 2 1, g .2 3 1, m 1 3 X, n 4 6 X, o 6.6 9 X, w .08 .3 X
three decays over decades | a*exp(-x/s) + b*exp(-x/t) + c*exp(-x/u) | .01 300 log relative 100 | a 1e4 5e4 Y, s .1 .3 X, b 100 500 Y, t 2 5 X, c .5 3 Y, u 50 100 X
power laws with a cutoff | a*x^-p*exp(-x/t) + b*x^-q + c | .01 1000 log fixed relative 100 | a 50 300 Y, p .3 .8 1, t 1 10 1, b .5 2 Y, q 1 1.4 1, c .002 .01 Y
noise spectrum | a/x^p + b/((x^2 - m^2)^2 + (g*x)^2) + c | .1 1000 log fixed relative 300 | a .5 3 Y, p 1 2 1, b 1e3 1e4 Y, m 15 40 1, g 2 6 1, c 1e-5 1e-4 Y
faint line | a*exp(-((x - m)/s)^2) + b*exp(-x/t) | 0 10 counts 200 | a 4 9 1, m 3 8 X, s .2 .4 X, b 2 6 1, t 2 6 X
two faint lines | a*exp(-((x - m)/s)^2) + b*exp(-((x - n)/s)^2) + c | 0 10 counts 200 | a 4 9 1, m 2 4 X, s .15 .3 X, b 3 6 1, n 5 8 X, c .05 .5 1
muon precession | a*exp(-x/t)*(1 + A*cos(w*x + p)) + c | 0 10 counts 400 | a 10 40 1, t 2 3 X, A .3 .6 1, w 4 25 1/X, p -3 3 1, c .1 .5 1
"""  # noqa: E501

FURTHER = f"""
Ramsey fringes with a beat | c + a*exp(-(x/T)^2)*(cos(2*pi*(f - d)*x + p) + cos(2*pi*f*x + p) + cos(2*pi*(f + d)*x + p)) | 0 10 400 | c 2 4 Y, a .3 1 Y, T 4 9 X, f 2 5 1/X, d .3 1 1/X, p -3 3 1
Rabi chevron | a*r^2/(r^2 + (x1 - m)^2)*sin(sqrt(r^2 + (x1 - m)^2)*x2*k)^2 + c | 0 10 plane 900 | a 1 2 Y, r 1 2 X, m 4 6 X, k .2 .5 1/X**2, c 0 1 Y
Kiessig fringes | a*x^-4*exp(-(s*x)^2)*(1 + V*cos(d*sqrt(x^2 - q^2))) + c | 1 8 fixed relative 400 | a 1e3 1e4 Y, s .1 .3 1, V .4 .85 1, d 6 20 1, q .3 .8 1, c .01 .05 Y
sphere form factor | a*((sin(R*x) - R*x*cos(R*x))/(R*x)^3)^2 + c | .05 4 relative 300 | a 1e3 1e4 Y, R 3 9 1/X, c .002 .02 Y
two shells of EXAFS | a*exp(-s*x^2)*sin(2*R*x + p)/x + b*exp(-t*x^2)*sin(2*Q*x + q)/x | 3 15 300 | a 2 5 Y, s .005 .015 1/X**2, R 1.8 2.4 1/X, p -3 3 1, b 1 3 Y, t .005 .02 1/X**2, Q 3 4.2 1/X, q -3 3 1
inspiral | a*(T - x)^-0.25*cos(k*(T - x)^0.625 + p) | 0 10 fixed 600 | a 1 2 Y, T 10.2 12 1, k 12 35 1, p -3 3 1
Airy disc | a*(2*j1(k*sqrt((x1 - u)^2 + (x2 - v)^2))/(k*sqrt((x1 - u)^2 + (x2 - v)^2)))^2 + c | 0 10 plane 900 | a 2 5 Y, k 1.5 3.5 1/X, u 3 7 X, v 3 7 X, c 0 1 Y
tides | c + a*cos(w*x + p) + b*cos(1.035*w*x + q) + d*cos(0.519*w*x + r) | 0 60 nightly 160 | c 2 4 Y, a 1 2 Y, w 8 16 1/X, p -3 3 1, b .3 .7 Y, q -3 3 1, d .2 .6 Y, r -3 3 1
spotted star | c + a*(1 + d*sin(2*pi*x/Q + q))*sin(2*pi*x/P + p) | 0 120 nightly 150 | c 5 9 Y, a 1 2 Y, d .2 .6 1, Q 25 70 X, q -3 3 1, P .4 4 X, p -3 3 1
hyperfine triplet | c + a*({lines("(x - ({0}))*exp(-((x - ({0}))/w)^2)", ["m - A", "m", "m + A"], [1, 1, 1])})/w | 330 340 500 | c 0 1 Y, a 1 4 Y, m 334 336 X, A 1 2.8 X, w .1 .3 X
charge states | a*({lines(GAUSS, [f"M/{z}" for z in range(9, 16)], [f"exp(-({z} - z)^2/s)" for z in range(9, 16)])}) | 8 22 900 | a 1 4 Y, M 140 180 X, w .04 .1 X, z 11 13 1, s 4 10 1
Rydberg series | c - a*({lines(LORENTZ, [f"E - R/({n} - d)^2" for n in range(4, 10)], [f"{64 / n**3:.4f}" for n in range(4, 10)])}) | 0 10 900 | c 5 9 Y, a 2 4 Y, E 9.5 10.5 X, R 70 100 X, d .1 .5 1, w .03 .06 X
photoelectron peaks | a*({" + ".join(f"u^{k}/{f}*exp(-(x - m - {k}*g)^2/(s^2 + {k}*t^2))" for k, f in enumerate([1, 1, 2, 6, 24, 120]))}) | 0 10 fixed counts 250 | a 20 60 1, u 1 2.5 1, m .7 1.5 1, g 1.1 1.6 1, s .12 .2 1, t .08 .14 1
moire | a*cos(k*x1 + l*x2 + p)*cos(m*x1 + n*x2 + q) + c | 0 10 plane 900 | a 1 2 Y, k 2.5 4 1/X, l 1 3 1/X, p -3 3 1, m .4 1.2 1/X, n -1.5 -.5 1/X, q -1.5 1.5 1, c 0 1 Y
quantum beats | a*exp(-x/s)*(1 + V*cos(w*x)*exp(-x/u)) + b*exp(-x/t) + c | 0 10 counts 400 | a 40 200 1, s 1 2 X, V .3 .7 1, w 8 25 1/X, u 2 6 X, b 8 20 1, t 5 9 X, c .5 2 1
"""  # noqa: E501
