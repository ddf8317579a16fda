# The six lowest modes of a square drum. Two of the eigenvalues are double.
problem: linear
matrix:
  generate: {stencil: {grid: [60, 60]}}
eigenvalues: {count: 6, which: smallest}
output: {directory: out/drum}
