"""Systems of differential equations, from which synthetic cases are drawn.

Each has a name; its statements; the end of its times, its rows and how they are spaced; and the range and unit of
each parameter. T, Y and Z are units, drawn at random. A number after ! is known, and is written into the model.
`amt` is a column of repeated doses, and `u` one that varies.
"""

FAMILIAR = """
logistic | N | dN/dt = r*N*(1 - N/K) | 12 25 even | r 0.5 1.5 1/T, K 50 200 Y, N_0 1 8 Y
consecutive | A B | dA/dt = -k1*A; dB/dt = k1*A - k2*B; A(0) = a; B(0) = 0 | 10 20 even | k1 0.4 3 1/T, k2 0.1 0.6 1/T, !a 1 2 Y
reversible binding | C | dC/dt = kon*(a - C)*(b - C) - koff*C; C(0) = 0 | 10 30 even | kon 0.1 0.5 1/T/Y, koff 0.05 0.4 1/T, !a 1 1.5 Y, !b 2 3 Y
Michaelis-Menten | S | dS/dt = -Vmax*S/(Km + S); S(0) = S0 | 20 30 even | Vmax 0.8 2 Y/T, Km 1 5 Y, S0 8 12 Y
enzyme, stiff | C P | dS/dt = -k1*S*(e0 - C) + k2*C; dC/dt = k1*S*(e0 - C) - (k2 + k3)*C; dP/dt = k3*C; S(0) = s0; C(0) = 0; P(0) = 0 | 2000 35 log | k1 5 20 1/T/Y, k2 1 5 1/T, k3 0.5 2 1/T, !e0 0.002 0.004 Y, !s0 1 2 Y
SIR | I | dS/dt = -beta*S*I; dI/dt = beta*S*I - gamma*I; S(0) = s0; I(0) = I0 | 40 40 even | beta 0.0005 0.001 1/T/Y, gamma 0.1 0.25 1/T, I0 1 5 Y, !s0 900 1100 Y
SEIR | I R | dS/dt = -beta*S*I/N; dE/dt = beta*S*I/N - a*E; dI/dt = a*E - g*I; dR/dt = g*I; S(0) = N; E(0) = 0; I(0) = i0; R(0) = 0 | 120 40 even | beta 0.5 1 1/T, a 0.2 0.5 1/T, g 0.1 0.2 1/T, !N 5e4 2e5 Y, !i0 5 20 Y
predator and prey | H L | dH/dt = a*H - b*H*L; dL/dt = c*H*L - d*L | 35 50 even | a 0.4 0.8 1/T, b 0.02 0.04 1/T/Z, c 0.02 0.03 1/T/Y, d 0.6 1 1/T, H_0 25 45 Y, L_0 4 9 Z
van der Pol | p | p'' = mu*(1 - p^2/L^2)*p' - w2*p; p(0) = p0; p'(0) = 0 | 30 90 even | mu 0.5 3 1/T, L 0.8 1.3 Y, w2 0.7 2 1/T**2, p0 0.5 2 Y
FitzHugh-Nagumo | V R | dV/dt = c*(V - V^3/3 + R)/s; dR/dt = -(V - a + b*R)/c/s; V(0) = -1; R(0) = 1 | 20 50 even | a 0.1 0.3 1, b 0.1 0.4 1, c 2 4 1, !s 1 1 T
Brusselator | U W | dU/dt = a - (b + d)*U + c*U^2*W; dW/dt = b*U - c*U^2*W; U(0) = u0; W(0) = w0 | 30 60 even | a 0.8 1.2 Y/T, b 2.5 3.5 1/T, c 0.8 1.2 1/T/Y**2, d 0.9 1.1 1/T, !u0 1 1.5 Y, !w0 1 2 Y
pendulum | q | q'' = -w2*sin(q) - c*q' | 20 120 even | w2 4 16 1/T**2, c 0.05 0.3 1/T, q_0 1 2.5 1, dq_0 -1 1 1/T
two compartments | conc | dG/dt = -ka*G; dA/dt = ka*G - (ke + k12)*A + k21*B; dB/dt = k12*A - k21*B; G(0) = D; A(0) = 0; B(0) = 0; conc = A/V | 48 30 log3 | ka 2 5 1/T, ke 0.1 0.3 1/T, k12 0.3 0.8 1/T, k21 0.08 0.2 1/T, V 10 40 Y/Z, !D 100 500 Y
repeated doses | conc | dG/dt = -ka*G; dA/dt = ka*G - Vm*A/(Km + A); G += amt; G(0) = 0; A(0) = 0; conc = A/V | 72 50 random | ka 0.5 2 1/T, Vm 0.15 0.3 Y/T, Km 0.5 1.5 Y, V 10 40 Y/Z
lag | C | dG/dt = -ka*G; dC/dt = ka*G - ke*C; G(lag) = G0; C(lag) = 0 | 24 35 even | ka 0.6 1.5 1/T, ke 0.1 0.3 1/T, G0 5 15 Y, lag 0.5 3 T
indirect response | R | dC/dt = -ke*C; dR/dt = kin*(1 - Imax*C/(IC50 + C)) - kout*R; C(0) = c0; R(0) = kin/kout | 48 40 even | kin 5 15 Z/T, Imax 0.6 0.95 1, IC50 0.3 1.5 Y, kout 0.2 0.6 1/T, !ke 0.15 0.25 1/T, !c0 8 12 Y
Monod | X S | dX/dt = mu*S/(Ks + S)*X - kd*X; dS/dt = -mu*S/(Ks + S)*X/yield_ | 24 25 even | mu 0.35 0.7 1/T, Ks 1 4 Z, kd 0.01 0.05 1/T, yield_ 0.3 0.6 Y/Z, X_0 0.1 0.3 Y, S_0 10 20 Z
Robertson, stiff | A B C | dA/dt = -k1*A + k3*B*C; dB/dt = k1*A - k3*B*C - k2*B^2; dC/dt = k2*B^2; A(0) = a; B(0) = 0; C(0) = 0 | 10000 30 log | k1 0.02 0.08 1/T, k2 1e7 6e7 1/T/Y, k3 5e3 2e4 1/T/Y, !a 1 1 Y
virus | logV | dU/dt = -b*U*V; dI/dt = b*U*V - d*I; dV/dt = p*I - c*V; U(0) = u0; I(0) = 0; V(0) = v0; logV = log10(V/v0) | 10 30 even | b 1e-5 4e-5 1/T/Z, d 2 4 1/T, p 0.01 0.03 Z/Y/T, !c 5 8 1/T, !u0 4e8 4e8 Y, !v0 0.05 0.5 Z
heated room | T1 | dT1/dt = (interpolated(u) - T1)/tau + where(t < off, q, 0); T1(0) = start | 48 60 even | tau 2 8 T, q 0.2 0.6 Y/T, off 10 35 T, start 0.5 2 Y
"""

FURTHER = """
Goodwin | M P | dM/dt = v/(1 + (Q/K)^10) - k*M; dP/dt = a*M - k*P; dQ/dt = g*P - k*Q; M(0) = m0; P(0) = 0; Q(0) = 0 | 100 70 even | v 0.8 1.2 Y/T, K 0.8 1.5 Z, k 0.12 0.2 1/T, a 0.1 0.3 Z/Y/T, !g 0.15 0.2 1/T, !m0 0.1 0.3 Y
Lorenz | U V W | dU/dt = s*(V - U); dV/dt = r*U - c*U*W - d*V; dW/dt = c*U*V - b*W | 2.5 60 even | s 8 12 1/T, r 24 32 1/T, b 2 3 1/T, c 0.9 1.1 1/T/Y, !d 1 1 1/T, U_0 -9 -6 Y, V_0 5 8 Y, W_0 24 29 Y
Rosenzweig-MacArthur | H | dH/dt = r*H*(1 - H/K) - a*H*L/(h + H); dL/dt = a*H*L/(h + H) - m*L; H(0) = h0; L(0) = L0 | 120 80 even | r 0.8 1.2 1/T, K 9 12 Y, a 0.6 0.8 1/T, h 2.5 3.5 Y, m 0.25 0.35 1/T, L0 1 3 Y, !h0 4 6 Y
gas oil | A B | dA/dt = -(k1 + k3)*A^2; dB/dt = k1*A^2 - k2*B; A(0) = a; B(0) = 0 | 1 21 even | k1 9 15 1/T/Y, k2 6 10 1/T, k3 1 3 1/T/Y, !a 1 1 Y
order of reaction | A | dA/dt = -k*A^n; A(0) = A0 | 10 30 even | n 1.7 1.7 1, k 0.3 1 1/T/Y**0.7, A0 1 3 Y
drug and target, stiff | logL | dL/dt = -ke*L - kon*L*R + koff*C; dR/dt = kd*(R0 - R) - kon*L*R + koff*C; dC/dt = kon*L*R - (koff + ki)*C; L(0) = l0; R(0) = R0; C(0) = 0; logL = log(L/l0) | 60 50 even | ke 0.08 0.15 1/T, kon 5 20 1/T/Y, kd 0.2 0.5 1/T, R0 0.5 1.5 Y, ki 0.05 0.15 1/T, !koff 0.1 0.3 1/T, !l0 20 40 Y
minimal model of glucose | G | dG/dt = -(p1 + X)*G + p1*Gb; dX/dt = -p2*X + p3*interpolated(u); G(0) = G0; X(0) = 0 | 180 40 even | p1 0.015 0.03 1/T, p2 0.03 0.08 1/T, p3 0.0005 0.002 1/T**2/Y, G0 250 300 Z, !Gb 85 95 Z
tumour with delay | w | dA/dt = l0*A/(1 + l0/l1*w) - k2*C*A; dB/dt = k2*C*A - k1*B; dD/dt = k1*(B - D); dC/dt = -ke*C; C += amt; w = A + B + D; A(0) = w0; B(0) = 0; D(0) = 0; C(0) = 0 | 40 50 random | l0 0.2 0.35 1/T, l1 0.5 1 Z/T, k1 0.3 0.8 1/T, k2 0.4 0.9 1/T/Y, w0 0.2 0.6 Z, !ke 0.6 1 1/T
forced Duffing | p | p'' = -c*p' - a*p - b*p^3 + F*cos(w*t); p(0) = 0; p'(0) = 0 | 40 150 even | c 0.15 0.4 1/T, a 0.8 1.5 1/T**2, b 0.2 0.8 1/T**2/Y**2, F 0.4 0.9 Y/T**2, w 1.3 2 1/T
Oregonator, stiff | lx lz | dX/dt = s*(W - X*W + X - q*X^2); dW/dt = (Z1 - W - X*W)*r; dZ1/dt = w*(X - Z1); X(0) = 4; W(0) = 1.1; Z1(0) = 4; lx = log(X); lz = log(Z1) | 360 120 even | s 60 90 1/T, q 6e-6 1e-5 1, r 0.011 0.015 1/T, w 0.13 0.19 1/T
"""
