# Five masses joined by springs, under two loads, from Matrix Market files.
problem: linear
matrix: {file: springs.mtx}
rhs: {file: springs_loads.mtx}
solver: {tolerance: 1e-12}
output: {directory: out/springs}
