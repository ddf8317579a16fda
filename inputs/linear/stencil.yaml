# The 5-point Laplacian on a 200 x 200 grid, with a known solution.
problem: linear
matrix:
  generate: {stencil: {grid: [200, 200]}}
rhs: {solution: ones}
solver: {preconditioner: ic0}
output: {directory: out/stencil}
