# A dye carried along a pipe. The matrix is unsymmetric, and sheaf chooses the method.
problem: linear
matrix: {file: convection.mtx}
rhs: {solution: ones}
output: {directory: out/convection}
