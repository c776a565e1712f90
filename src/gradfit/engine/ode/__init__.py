"""Differential equations, by collocation at eight Radau points: one in each lane.

A run of the tape so gives the rates at all stages of a step. Each step leaves a polynomial, from which rows
read their values. These kernels are compiled only when a model has states.
"""
