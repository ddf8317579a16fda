# A random band 101 wide, solved directly, which beats CG for narrow bands.
problem: linear
matrix:
  generate: {band: {rows: 20000, half_bandwidth: 50}}
rhs: {solution: random, columns: 2}
solver: {method: cholesky}
output: {directory: out/band}
