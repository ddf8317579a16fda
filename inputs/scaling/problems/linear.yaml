# Conjugate gradients on a band of 200 MB, which is more than the caches hold.
problem: linear
matrix:
  generate: {band: {rows: 500000, half_bandwidth: 50, margin: 0.15}}
rhs: {solution: random}
output: {solution: false}
solver: {method: cg}
