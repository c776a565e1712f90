"""Formulas from real fields, for the benchmark of fits without a start.

Each line is: name | formula | range of x | parameters. A parameter is `name low high unit`, where the unit
is written in X and Y, the units of the two columns. `log` after the range of x spaces it by ratio, and
`fixed` leaves x in its own units, for formulas that are not homogeneous in it.
"""

FIRST = """
gaussian peak | a*exp(-(x-m)^2/(2*s^2)) + c | 0 10 | a 1 5 Y, m 2 8 X, s .2 1.5 X, c -1 1 Y
absorption dip on a slope | c + d*x - a/(1+((x-m)/g)^2) | 500 510 | c 5 9 Y, d -.01 .01 Y/X, a 1 3 Y, m 502 508 X, g .15 1 X
lorentzian by area | a/pi*g/((x-m)^2+g^2) + c | -5 5 | a 1 5 Y*X, g .15 1 X, m -3 3 X, c 0 .3 Y
two gaussians | a*exp(-((x-m)/s)^2) + b*exp(-((x-n)/t)^2) + c | 0 10 | a 2 5 Y, m 3 4.5 X, s .4 1 X, b 1 4 Y, n 5.5 7 X, t .4 1 X, c 0 1 Y
three lorentzians | a/(1+((x-m)/g)^2) + b/(1+((x-n)/h)^2) + c/(1+((x-o)/i)^2) | 0 10 | a 1 3 Y, m 1.5 3 X, g .2 .5 X, b 1 3 Y, n 4 6 X, h .2 .5 X, c 1 3 Y, o 7 8.5 X, i .2 .5 X
pseudo-voigt | a*(f/(1+((x-m)/w)^2) + (1-f)*exp(-log(2)*((x-m)/w)^2)) + c | 20 30 | a 2 9 Y, f .2 .8 1, m 23 27 X, w .3 1 X, c 0 1 Y
fano resonance | a*(q + (x-m)/g)^2/(1+((x-m)/g)^2) + c | 0 10 | a .5 2 Y, q 1 3 1, m 3 7 X, g .2 1 X, c 0 1 Y
modified gaussian | a*exp(l^2*s^2/2 - l*(x-m))*erfc((m + l*s^2 - x)/(sqrt(2)*s)) | 0 12 | a 1 5 Y, l .5 1.5 1/X, s .3 .7 X, m 2 5 X
planck | a/x^5/(exp(b/x) - 1) | .3 4 | a 1 5 Y*X**5, b 3 7 X
first-order decay | a*exp(-k*x) + c | 0 10 | a 1 5 Y, k .2 1.5 1/X, c -1 1 Y
biexponential | a*exp(-x/s) + b*exp(-x/t) | 0 20 | a 2 5 Y, s .4 1 X, b 1 3 Y, t 4 9 X
stretched exponential | a*exp(-(x/t)^b) | .01 30 log | a 1 5 Y, t .5 4 X, b .4 .9 1
second-order kinetics | a/(1 + a*k*x) | 0 10 | a 1 3 Y, k .2 1 1/X/Y
arrhenius | a*exp(-E/(8.314*x)) | 280 380 | a 1e6 1e7 Y, E 2e4 5e4 X
log-amplitude growth | exp(a + b*x) | 0 10 fixed | a -2 2 +Y, b .1 .5 1
michaelis-menten | V*x/(K + x) | 0 20 | V 1 5 Y, K .8 6 X
substrate inhibition | V*x/(K + x + x^2/I) | .05 100 log | V 1 5 Y, K .5 3 X, I 8 30 X
hill | b + (t-b)*x^n/(K^n + x^n) | .01 100 log | b 0 1 Y, t 3 5 Y, n .7 3 1, K .3 4 X
four-parameter logistic | b + (t-b)/(1 + 10^((L - x)*h)) | -10 -4 fixed | b 0 1 Y, t 3 5 Y, L -8 -6 1, h .6 2 1
five-parameter logistic | d + (a-d)/(1 + (x/c)^b)^g | .003 300 log | d 3 5 Y, a 0 1 Y, c .4 2 X, b 1 2 1, g .5 1.5 1
bateman | D*a/(a-k)*(exp(-k*x) - exp(-a*x)) | 0 24 | D 2 9 Y, a .8 2 1/X, k .1 .3 1/X
two-site binding | a*x/(k + x) + b*x/(l + x) | .003 300 log | a 1 3 Y, k .03 .2 X, b 1 3 Y, l 5 30 X
tight binding | a*((P + x + K) - sqrt((P + x + K)^2 - 4*P*x))/(2*P) | 0 10 | a 1 3 Y, P 2 4 X, K .1 .6 X
logistic growth | K/(1 + exp(-r*(x - m))) | 1950 2020 | K 1 9 Y, r .1 .4 1/X, m 1970 2000 X
gompertz | a*exp(-b*exp(-c*x)) | 0 20 | a 1 5 Y, b 3 12 1, c .25 .7 1/X
richards | a/(1 + v*exp(-k*(x-m)))^(1/v) | 0 20 | a 1 5 Y, v .5 2.5 1, k .6 1.3 1/X, m 7 12 X
von bertalanffy | L*(1 - exp(-k*(x - t))) | 1 15 | L 2 9 Y, k .15 .5 1/X, t -2 -.5 X
weibull | a*(1 - exp(-(x/l)^k)) | 0 10 | a 1 5 Y, l 2.5 6 X, k 1.2 4 1
allometry | a*x^b | 1 100 log fixed | a 1 5 Y, b .3 2 1
critical exponent | a*(T - x)^b | 0 9 fixed | a 1 3 Y, T 9.05 10 1, b .25 .6 1
sine | a*sin(w*x + p) + c | 0 10 | a 1 3 Y, w .6 12 1/X, p -3 3 1, c -1 1 Y
damped oscillator | a*exp(-g*x)*cos(2*pi*f*x + p) | 0 10 | a 1 3 Y, g .1 .4 1/X, f .3 1.6 1/X, p -3 3 1
two tones | a*sin(u*x + p) + b*sin(w*x + q) | 0 20 | a 1 3 Y, u .7 2 1/X, p -3 3 1, b .7 2 Y, w 2.6 5 1/X, q -3 3 1
driven resonance | F/sqrt((w^2 - x^2)^2 + (g*x)^2) | .1 10 | F 1 5 Y*X**2, w 3 7 X, g .3 1.2 X
malus | a*cos(x - p)^2 + c | 0 6.28 fixed | a 1 3 Y, p -1.5 1.5 1, c 0 .5 Y
single slit | a*(sin(k*(x-m))/(k*(x-m)))^2 + c | -10 10 | a 2 5 Y, k .6 1.6 1/X, m -2 2 X, c 0 .3 Y
beam waist | w*sqrt(1 + ((x - z)/r)^2) | -10 10 | w 1 2 Y, z -3 3 X, r 1.5 4 X
knife edge | a/2*(1 + erf((x - m)/w)) + c | 0 10 | a 1 5 Y, m 3 7 X, w .3 1.5 X, c 0 1 Y
sellmeier | a*sqrt(1 + B*x^2/(x^2 - C)) | .3 1.5 | a 1 2 Y, B 1 1.5 1, C .04 .07 X**2
diode | I*(exp(x/V) - 1) | 0 .7 | I 1e-4 1e-3 Y, V .06 .15 X
low-pass filter | g/sqrt(1 + (x/f)^2) | .01 100 log | g 1 5 Y, f .2 5 X
threshold current | c + s*max(x - t, 0) | 0 10 | c 0 1 Y, s .5 2 Y/X, t 2 8 X
level shift | where(x < t, a, b) + s*x | 0 10 | t 2 8 X, a 0 1 Y, b 2 4 Y, s -.1 .1 Y/X
morse potential | D*(1 - exp(-a*(x - r)))^2 + c | .7 5 | D 2 5 Y, a 1 1.7 1/X, r 1.1 1.5 X, c -5 0 Y
lennard-jones | 4*d*((s/x)^12 - (s/x)^6) | 1 2.6 | d 1 3 Y, s 1 1.08 X
vogel-fulcher | a + b/(x - T) | 250 400 | a -3 0 Y, b 100 400 Y*X, T 150 230 X
"""

SECOND = """
four gaussians on a slope | a*exp(-((x-m)/s)^2) + b*exp(-((x-n)/t)^2) + c*exp(-((x-o)/u)^2) + d*exp(-((x-p)/v)^2) + e + f*x | 0 20 | a 2 5 Y, m 3 5 X, s .5 1 X, b 2 5 Y, n 7 9 X, t .5 1 X, c 2 5 Y, o 10.5 12 X, u .5 1 X, d 2 5 Y, p 14 17 X, v .5 1 X, e 0 1 Y, f -.05 .05 Y/X
ramsey fringes | a*exp(-(x/T)^2)*cos(w*x + p) + c | 0 10 | a 1 2 Y, T 3 8 X, w 3 12 1/X, p -3 3 1, c 0 1 Y
chirp | a*sin(w*x + r*x^2 + p) | 0 10 | a 1 2 Y, w .5 2 1/X, r .05 .25 1/X**2, p -3 3 1
wave packet | a*exp(-(x-m)^2/(2*s^2))*cos(k*(x-m) + p) | 0 20 | a 1 3 Y, m 7 13 X, s 1.2 3 X, k 2 5 1/X, p -3 3 1
fabry-perot | a/(1 + F*sin(pi*(x - m)/d)^2) | 0 10 | a 1 3 Y, F 3 20 1, m .2 1 X, d 1.5 4 X
rabi line | a*W^2/(W^2 + (x-m)^2)*sin(sqrt(W^2 + (x-m)^2)*t/2)^2 | -10 10 | a 1 2 Y, W 1.2 1.8 X, m -2 2 X, t 1.6 2.4 1/X
carreau-yasuda | i + (z - i)*(1 + (l*x)^a)^((n - 1)/a) | .01 1000 log | i .05 .2 Y, z 3 5 Y, l .3 3 1/X, a 1.2 2.5 1, n .2 .6 1
herschel-bulkley | t + K*x^n | .1 100 log fixed | t 1 5 Y, K .5 2 Y, n .3 .9 1
van genuchten | r + (s - r)/(1 + (a*x)^n)^(1 - 1/n) | .01 1000 log | r .03 .1 Y, s .35 .5 Y, a .3 3 1/X, n 1.3 3 1
bet isotherm | v*c*x/((p - x)*(1 + (c - 1)*x/p)) | .02 .85 | v 1 3 Y, c 10 100 1, p .95 1.1 X
fluorescence correlation | G/(1 + x/t)/sqrt(1 + x/(25*t))*(1 + T*exp(-x/u)) + c | .001 1000 log | G 1 2 Y, t 1 5 X, T .2 .5 1, u .01 .05 X, c 0 .1 Y
langevin | M*(1/tanh(x/a) - a/x) + k*x | .1 20 | M 1 5 Y, a .7 2 X, k 0 .05 Y/X
pacejka tyre | D*sin(C*atan(B*x - E*(B*x - atan(B*x)))) | -1 1 | D 1 5 Y, C 1.3 1.9 1, B 6 14 1/X, E -1 .7 1
bass diffusion | m*(p + q)^2/p*exp(-(p + q)*x)/(1 + q/p*exp(-(p + q)*x))^2 | 0 25 | m 1 9 Y*X, p .01 .04 1/X, q .3 .6 1/X
nelson-siegel | b + s*(1 - exp(-x/t))/(x/t) + c*((1 - exp(-x/t))/(x/t) - exp(-x/t)) | .1 30 | b 3 5 Y, s -3 -1 Y, t 1 4 X, c 2 5 Y
delayed rise | c + where(x > d, a*(1 - exp(-(x - d)/t)), 0) | 0 10 | c 0 1 Y, d 1 4 X, a 1 4 Y, t .7 2.5 X
double sigmoid | a/(1 + exp(-(x - m)/s)) - b/(1 + exp(-(x - n)/t)) + c | 0 365 | a 2 4 Y, m 80 140 X, s 6 18 X, b 2 4 Y, n 240 300 X, t 6 18 X, c 0 1 Y
thermal melt | ((a + b*x) + (c + d*x)*exp(H*(1/T - 1/x)))/(1 + exp(H*(1/T - 1/x))) | 290 370 | a 0 1 Y, b 0 .003 Y/X, c 3 4 Y, d 0 .003 Y/X, H 2.5e4 6e4 X, T 320 340 X
tidal record | a*cos(2*pi*(x - m)/P) + b*x + c | 1.7e9 1.7000864e9 | a 1 2 Y, m 1.7e9 1.70001e9 X, P 9e3 4.5e4 X, b 0 1e-5 Y/X, c 0 1 Y
three segments | a + b*x + c*max(x - s, 0) + d*max(x - t, 0) | 0 10 | a 0 1 Y, b .2 1 Y/X, c -3 -1.5 Y/X, s 2 4 X, d 1.5 3 Y/X, t 6 8 X
"""
